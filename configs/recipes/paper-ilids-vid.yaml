# The paper's training for one split of iLIDS-VID (Table 2).
# What is not set here is the paper's by default. Paths are relative to `--data`.
model: {preset: paper}

datasets:
  market: {format: market1501, path: Market-1501-v15.09.15}
  mars: {format: mars, path: mars}
  ls-vid: {format: ls-vid, path: LS-VID}
  ilids-vid: {format: ilids-vid, path: iLIDS-VID, split: 0}
  prid2011: {format: prid2011, path: prid2011, split: 0}

pretrain:
  images: [market]
  videos: [mars, ls-vid, ilids-vid, prid2011]
  epochs: 120

finetune:
  videos: [ilids-vid]
  epochs: 120
  warmup_steps: 50

# Not in the paper. Maps that ignore the picture minimise its Eq. 4, so these are the weights of `small`.
loss:
  motion: {equivariance: 20, concentration: 10, separation: 5}

validation: {held_out_people: 10}  # 0 trains on everyone, as the paper does
loader_workers: 8
save_every_steps: 1000
