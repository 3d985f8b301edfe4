# Sized for a CPU. Paths are relative to `--data`; docs/training.md says how to lay the datasets out.
model: {preset: small}

datasets:
  market: {format: market1501, path: Market-1501-v15.09.15}
  market-clips: {format: market1501-clips, path: Market-1501-v15.09.15}
  cuhk03: {format: folder, path: cuhk03}
  tud: {format: mot, path: tud-stadtmitte}
  eth: {format: mot, path: eth-sunnyday}
  mot16: {format: mot, path: mot16-09}
  cuhk01-even: {format: folder, path: cuhk01-even}
  ward: {format: folder, path: ward}

pretrain:
  images: [market, cuhk03]
  videos: [market-clips, cuhk03, tud, eth, mot16]
  video_share: 0.4
  steps: 4000
  warmup_steps: 150
  decay_share: 0  # a short run cannot afford to cool down twice

finetune:
  images: [market, cuhk03]
  videos: [market-clips, cuhk03, tud, eth, mot16]  # every use is a clip, so clips stay
  video_share: 0.3
  steps: 26000
  warmup_steps: 0
  decay_share: 0.7

# With few epochs, more people in a batch teach more than more views of each. Both batches have 48 frames.
image_batch: {people: 24, views: 2, one_site: true, look_alikes: 2}
video_batch: {people: 6, views: 2, one_site: true, look_alikes: 2}

optimiser:
  encoder_rate: 1.2e-4
  layer_decay: 0.87
  frozen_layers: 4
  head_rate: 4.0e-4
  classifier_rate: 2.0e-3
  weight_decay: 0.05
  average_decay: 0.997

# Simulated cameras matter most for cameras that the model never saw.
augmentation:
  erase: 0.05
  box_jitter: 0.8
  top_crop: 0.2
  occluder: 0.22
  other_legs: 0.15
  passer_by: 0.6
  colour: 0.6
  light: 0.25
  degrade: 0.2

loss:
  encoder_share: 0.3
  visibility: 5
  motion: {weight: 0.05, ramp_steps: 200, share: 0.08, trains_encoder: false, equivariance: 20, concentration: 10, separation: 5}

validation: {held_out_people: 0, datasets: [cuhk01-even, ward], every_steps: 2000}
