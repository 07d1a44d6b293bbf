# Written by `kernsmith tune`. Builds of the spec beside it follow it.
version: 1
sm_90:
  "tuned":
    device: "NVIDIA H200"
    tried: [block=128, block=256, block=512]
    chosen:
      block=256:
        - {n: 10}
      block=512:
        - {n: 100000}
