# What `maf adapt` runs: phase 2 of `small`, on a site's own tracks. It sets `model` and `start_from` itself.
model: {preset: small}
keep_start: 0.5  # a site has far fewer people than the weights have seen, and must not crowd those out

datasets:
  site: {format: folder, path: .}

# The clock may end the run at any step, so the rate holds and the moving average does the cooling down.
finetune: {images: [site], videos: [site], video_share: 0.15, epochs: 120, warmup_steps: 20, decay_share: 0}

image_batch: {people: 8, views: 4}
video_batch: {people: 6, views: 2}

optimiser: {encoder_rate: 4.0e-5, layer_decay: 0.87, head_rate: 1.0e-4, classifier_rate: 1.0e-3, weight_decay: 0.05, average_decay: 0.99}

# The cameras are real here, so fewer are simulated.
augmentation: {erase: 0.15, box_jitter: 0.8, top_crop: 0.25, occluder: 0.22, passer_by: 0.4, colour: 0.35, degrade: 0.15}

loss:
  encoder_share: 0.4
  visibility: 2
  motion: {weight: 0.05, share: 0.125, trains_encoder: false, equivariance: 20, concentration: 10, separation: 5}

validation: {held_out_people: 0}
save_every_steps: 1000
