# Written by `kernsmith tune`. Builds of the spec beside it follow it.
version: 1
sm_90:
  attend/T=bf16/head=128:
    device: NVIDIA H200
    tried:
    - warps=4/row_warps=1/parts=1
    - warps=4/row_warps=1/parts=8
    - warps=4/row_warps=2/parts=1
    - warps=4/row_warps=4/parts=1
    - warps=8/row_warps=1/parts=1
    - warps=8/row_warps=1/parts=8
    - warps=8/row_warps=2/parts=1
    - warps=8/row_warps=4/parts=1
    chosen:
      warps=4/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 480
        - 480
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 480
        - 480
      warps=8/row_warps=1/parts=1:
      - rows: 37
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 490
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 3000
        - 3000
      warps=8/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 4000
        - 4000
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 4000
        - 4000
      warps=8/row_warps=2/parts=1:
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 3000
        - 3000
  attend/T=bf16/head=64:
    device: NVIDIA H200
    tried:
    - warps=4/row_warps=1/parts=1
    - warps=4/row_warps=1/parts=8
    - warps=4/row_warps=2/parts=1
    - warps=4/row_warps=4/parts=1
    - warps=8/row_warps=1/parts=1
    - warps=8/row_warps=1/parts=8
    - warps=8/row_warps=2/parts=1
    - warps=8/row_warps=4/parts=1
    chosen:
      warps=4/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 480
        - 480
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 480
        - 480
      warps=4/row_warps=2/parts=1:
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 3000
        - 3000
      warps=8/row_warps=1/parts=1:
      - rows: 37
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 490
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 3000
        - 3000
      warps=8/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 4000
        - 4000
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 4000
        - 4000
  attend/T=f16/head=128:
    device: NVIDIA H200
    tried:
    - warps=4/row_warps=1/parts=1
    - warps=4/row_warps=1/parts=8
    - warps=4/row_warps=2/parts=1
    - warps=4/row_warps=4/parts=1
    - warps=8/row_warps=1/parts=1
    - warps=8/row_warps=1/parts=8
    - warps=8/row_warps=2/parts=1
    - warps=8/row_warps=4/parts=1
    chosen:
      warps=4/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 480
        - 480
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 480
        - 480
      warps=8/row_warps=1/parts=1:
      - rows: 37
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 490
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 3000
        - 3000
      warps=8/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 4000
        - 4000
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 4000
        - 4000
      warps=8/row_warps=2/parts=1:
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 3000
        - 3000
  attend/T=f16/head=64:
    device: NVIDIA H200
    tried:
    - warps=4/row_warps=1/parts=1
    - warps=4/row_warps=1/parts=8
    - warps=4/row_warps=2/parts=1
    - warps=4/row_warps=4/parts=1
    - warps=8/row_warps=1/parts=1
    - warps=8/row_warps=1/parts=8
    - warps=8/row_warps=2/parts=1
    - warps=8/row_warps=4/parts=1
    chosen:
      warps=4/row_warps=1/parts=1:
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 0
      warps=4/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 480
        - 480
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 480
        - 480
      warps=8/row_warps=1/parts=1:
      - rows: 37
        groups: 8
        sharing: 4
        chunks: 16
        position:
        - 0
        - 490
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 16
        position:
        - 0
        - 0
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 3000
        - 3000
      warps=8/row_warps=1/parts=8:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 128
        position:
        - 4000
        - 4000
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 4000
        - 4000
      warps=8/row_warps=4/parts=1:
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 128
        position:
        - 3000
        - 3000
  project/T=bf16/fusion=gated:
    device: NVIDIA H200
    tried:
    - rows=2/threads=128
    - rows=2/threads=256
    - rows=2/threads=512
    - rows=4/threads=128
    - rows=4/threads=256
    - rows=4/threads=512
    - rows=8/threads=128
    - rows=8/threads=256
    - rows=8/threads=512
    chosen:
      rows=4/threads=128:
      - outputs: 2048
        inputs: 2048
        has_bias: false
      - outputs: 8192
        inputs: 2048
        has_bias: false
      rows=4/threads=256:
      - outputs: 501
        inputs: 360
        has_bias: true
      - outputs: 1536
        inputs: 576
        has_bias: false
      - outputs: 576
        inputs: 1536
        has_bias: false
      - outputs: 2048
        inputs: 8192
        has_bias: false
      rows=4/threads=512:
      - outputs: 576
        inputs: 576
        has_bias: false
      rows=8/threads=256:
      - outputs: 49152
        inputs: 576
        has_bias: false
  project/T=bf16/fusion=normed:
    device: NVIDIA H200
    tried:
    - rows=2/threads=128
    - rows=2/threads=256
    - rows=2/threads=512
    - rows=4/threads=128
    - rows=4/threads=256
    - rows=4/threads=512
    - rows=8/threads=128
    - rows=8/threads=256
    - rows=8/threads=512
    chosen:
      rows=4/threads=128:
      - outputs: 1536
        inputs: 576
        has_bias: false
      - outputs: 8192
        inputs: 2048
        has_bias: false
      rows=4/threads=256:
      - outputs: 576
        inputs: 576
        has_bias: false
      - outputs: 49152
        inputs: 576
        has_bias: false
      - outputs: 576
        inputs: 1536
        has_bias: false
      rows=4/threads=512:
      - outputs: 501
        inputs: 360
        has_bias: true
      - outputs: 2048
        inputs: 2048
        has_bias: false
      - outputs: 2048
        inputs: 8192
        has_bias: false
  project/T=bf16/fusion=residual:
    device: NVIDIA H200
    tried:
    - rows=2/threads=128
    - rows=2/threads=256
    - rows=2/threads=512
    - rows=4/threads=128
    - rows=4/threads=256
    - rows=4/threads=512
    - rows=8/threads=128
    - rows=8/threads=256
    - rows=8/threads=512
    chosen:
      rows=2/threads=128:
      - outputs: 8192
        inputs: 2048
        has_bias: false
      rows=2/threads=256:
      - outputs: 2048
        inputs: 8192
        has_bias: false
      rows=2/threads=512:
      - outputs: 501
        inputs: 360
        has_bias: true
      rows=4/threads=128:
      - outputs: 1536
        inputs: 576
        has_bias: false
      rows=4/threads=256:
      - outputs: 576
        inputs: 1536
        has_bias: false
      - outputs: 2048
        inputs: 2048
        has_bias: false
      rows=8/threads=256:
      - outputs: 576
        inputs: 576
        has_bias: false
      - outputs: 49152
        inputs: 576
        has_bias: false
  project/T=f16/fusion=gated:
    device: NVIDIA H200
    tried:
    - rows=2/threads=128
    - rows=2/threads=256
    - rows=2/threads=512
    - rows=4/threads=128
    - rows=4/threads=256
    - rows=4/threads=512
    - rows=8/threads=128
    - rows=8/threads=256
    - rows=8/threads=512
    chosen:
      rows=4/threads=128:
      - outputs: 501
        inputs: 360
        has_bias: true
      - outputs: 576
        inputs: 576
        has_bias: false
      - outputs: 2048
        inputs: 2048
        has_bias: false
      - outputs: 8192
        inputs: 2048
        has_bias: false
      rows=4/threads=256:
      - outputs: 576
        inputs: 1536
        has_bias: false
      - outputs: 2048
        inputs: 8192
        has_bias: false
      rows=4/threads=512:
      - outputs: 1536
        inputs: 576
        has_bias: false
      rows=8/threads=256:
      - outputs: 49152
        inputs: 576
        has_bias: false
  project/T=f16/fusion=normed:
    device: NVIDIA H200
    tried:
    - rows=2/threads=128
    - rows=2/threads=256
    - rows=2/threads=512
    - rows=4/threads=128
    - rows=4/threads=256
    - rows=4/threads=512
    - rows=8/threads=128
    - rows=8/threads=256
    - rows=8/threads=512
    chosen:
      rows=4/threads=128:
      - outputs: 501
        inputs: 360
        has_bias: true
      - outputs: 576
        inputs: 576
        has_bias: false
      - outputs: 8192
        inputs: 2048
        has_bias: false
      rows=4/threads=256:
      - outputs: 2048
        inputs: 8192
        has_bias: false
      rows=4/threads=512:
      - outputs: 1536
        inputs: 576
        has_bias: false
      - outputs: 49152
        inputs: 576
        has_bias: false
      - outputs: 576
        inputs: 1536
        has_bias: false
      - outputs: 2048
        inputs: 2048
        has_bias: false
  project/T=f16/fusion=residual:
    device: NVIDIA H200
    tried:
    - rows=2/threads=128
    - rows=2/threads=256
    - rows=2/threads=512
    - rows=4/threads=128
    - rows=4/threads=256
    - rows=4/threads=512
    - rows=8/threads=128
    - rows=8/threads=256
    - rows=8/threads=512
    chosen:
      rows=2/threads=128:
      - outputs: 8192
        inputs: 2048
        has_bias: false
      rows=2/threads=256:
      - outputs: 501
        inputs: 360
        has_bias: true
      - outputs: 2048
        inputs: 8192
        has_bias: false
      rows=4/threads=128:
      - outputs: 576
        inputs: 576
        has_bias: false
      rows=4/threads=256:
      - outputs: 576
        inputs: 1536
        has_bias: false
      rows=4/threads=512:
      - outputs: 1536
        inputs: 576
        has_bias: false
      - outputs: 2048
        inputs: 2048
        has_bias: false
      rows=8/threads=128:
      - outputs: 49152
        inputs: 576
        has_bias: false
  rotate/T=bf16:
    device: NVIDIA H200
    tried:
    - width=1/tokens=1
    - width=1/tokens=4
    - width=1/tokens=16
    - width=4/tokens=1
    - width=4/tokens=4
    - width=4/tokens=16
    chosen:
      width=1/tokens=1:
      - rows: 37
        groups: 2
        sharing: 1
        chunks: 2
        head: 128
        position:
        - 0
        - 50
      width=1/tokens=4:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 16
        head: 64
        position:
        - 0
        - 500
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 16
        head: 64
        position:
        - 0
        - 500
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 16
        head: 64
        position:
        - 0
        - 0
      width=4/tokens=4:
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 16
        head: 128
        position:
        - 0
        - 0
  rotate/T=f16:
    device: NVIDIA H200
    tried:
    - width=1/tokens=1
    - width=1/tokens=4
    - width=1/tokens=16
    - width=4/tokens=1
    - width=4/tokens=4
    - width=4/tokens=16
    chosen:
      width=1/tokens=1:
      - rows: 37
        groups: 2
        sharing: 1
        chunks: 2
        head: 128
        position:
        - 0
        - 50
      width=1/tokens=4:
      - rows: 1
        groups: 3
        sharing: 3
        chunks: 16
        head: 64
        position:
        - 0
        - 500
      - rows: 1
        groups: 8
        sharing: 4
        chunks: 16
        head: 64
        position:
        - 0
        - 500
      - rows: 512
        groups: 3
        sharing: 3
        chunks: 16
        head: 64
        position:
        - 0
        - 0
      width=4/tokens=4:
      - rows: 512
        groups: 8
        sharing: 4
        chunks: 16
        head: 128
        position:
        - 0
        - 0
