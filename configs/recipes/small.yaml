# Sized for a CPU. The bundled weights began with it; docs/model-card.md has the runs that followed.
# Paths are relative to `--data`.
model: {preset: small}

datasets:
  market: {format: market1501, path: Market-1501-v15.09.15}
  market-clips: {format: market1501-clips, path: Market-1501-v15.09.15}
  tud: {format: mot, path: tud-stadtmitte}
  eth: {format: mot, path: eth-sunnyday}
  ward: {format: folder, path: ward}

pretrain:
  images: [market]
  videos: [market-clips, tud, eth]
  video_share: 0.15
  steps: 400
  warmup_steps: 150
  decay_share: 0  # a short run cannot afford to cool down twice

finetune:
  images: [market]
  videos: [market-clips]  # a few clips keep the adapter used to T=4
  video_share: 0.03
  steps: 1100
  warmup_steps: 0
  decay_share: 0.65

# With few epochs, more people in a batch teach more than more views of each.
image_batch: {people: 16, views: 2}
video_batch: {people: 6, views: 2}

optimiser: {encoder_rate: 1.2e-4, layer_decay: 0.87, head_rate: 4.0e-4, classifier_rate: 2.0e-3, weight_decay: 0.05, average_decay: 0.997}

# Simulated cameras matter most for cameras that the model never saw.
augmentation: {erase: 0.15, box_jitter: 0.8, top_crop: 0.12, occluder: 0.22, colour: 0.7, degrade: 0.15}

loss:
  encoder_share: 0.4
  motion: {weight: 0.05, ramp_steps: 200, share: 0.125, trains_encoder: false, equivariance: 20, concentration: 10, separation: 5}

validation: {held_out_people: 30, datasets: [ward], every_steps: 400}
