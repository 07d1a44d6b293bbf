version: 1
sm_90:
  tuned:
    device: Any
    tried: [width=5, width=6, width=7]
    chosen:
      width=6: [{n: 500}]
      width=7: [{n: 2000}]
  free:
    device: Any
    tried: [width=5, width=6, width=7]
    chosen:
      width=6: [{n: 500}]
