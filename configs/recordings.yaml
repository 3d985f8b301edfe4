# What a recorder leaves behind, for `reid-pipeline batch`. Paths count from this file's folder.
timezone: Europe/Paris  # of the times in file names, in `start`, and in --from and --to

cameras:
  - id: entrance
    source: recordings/entrance  # every video under it, such as 2026-03-01_08-00-00.mp4
  - id: stairs
    source: 'recordings/ch02_*.mkv'
  - id: gate
    source: recordings/gate
    time_pattern: '%d-%m-%Y/%H-%M-%S'  # since 01-03-2026 alone could be in January
  - id: yard
    source: recordings/yard.mp4
    start: 2026-03-01 08:00:00  # since its name does not say

speed: accurate
identity:
  match_window: 16h  # the whole opening day
