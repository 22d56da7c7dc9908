# Which design should sell 200 units to a crowd, with the stock in MySQL?
#
#   lockbench plan examples/plans/choose-a-design.yaml --out design.html
#
# Put in your own figures. It exits 1 if any design misses a requirement, and some will:
# the page says which. It needs redis-server and MySQL or MariaDB, installed or given.

defaults:
  strategy: [watchdog, per-buyer, for-update, queue]
  store: mysql
  hold: 5ms     # the work of one purchase
  threads: 200  # of each of the four processes

experiments:
  - name: opening rush
    clients: 2000
    stock: 200
    require: safe,unserved=0,p99<2s

  - name: steady load
    rate: 300
    duration: 3s
    require: safe,p99<250ms

  - name: a holder stalls or dies
    command: faults
    fault: [pause, crash]
    require: safe

  - name: most buyers a second
    command: capacity
    duration: 1s
    require: p99<250ms
