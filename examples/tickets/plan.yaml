# Which design should sell the tickets? Run it from this folder, with make plan.
# It exits 1, because one design charges twice.

defaults:
  variant: [unlocked, locked]
  service: .venv/bin/python shop.py serve {postgres} {port} {provider} {variant}
  url: http://127.0.0.1:{port}
  flow: flow.yaml

experiments:
  - name: races
    command: check
    setup: .venv/bin/python shop.py setup {postgres} 2  # few seats, so that the last one is soon reached
    require: safe

  - name: opening spike
    setup: .venv/bin/python shop.py setup {postgres} 100
    stock: 100
    clients: 300
    ramp: 5s
    arrivals: spike
    require: safe,p99<2s

  - name: capacity
    command: capacity
    setup: .venv/bin/python shop.py setup {postgres} 1000000  # so many that they never run out
    count-pending: echo 0  # the shop does all its work before it answers
    require: p99<500ms
