# DINOv2-S (Apache-2.0) and a site's own tracks, with no research-only data. `maf adapt --from-encoder` runs it.
# With `maf train`, `--data` is the exported dataset.
model: {preset: small}

datasets:
  site: {format: folder, path: .}

# The clock may end the run at any step, so the rate holds and the moving average does the cooling down.
finetune: {images: [site], videos: [site], video_share: 0.15, epochs: 120, warmup_steps: 30, decay_share: 0}

image_batch: {people: 8, views: 4}
video_batch: {people: 6, views: 2}

optimiser: {encoder_rate: 6.0e-5, layer_decay: 0.87, head_rate: 4.0e-4, classifier_rate: 2.0e-3, weight_decay: 0.05, average_decay: 0.99}

augmentation: {erase: 0.15, box_jitter: 0.8, top_crop: 0.25, occluder: 0.22, passer_by: 0.4, colour: 0.5, degrade: 0.15}

loss:
  encoder_share: 0.4
  visibility: 2
  motion: {weight: 0.05, ramp_steps: 100, share: 0.125, trains_encoder: false, equivariance: 20, concentration: 10, separation: 5}

validation: {held_out_people: 0}
save_every_steps: 1000
