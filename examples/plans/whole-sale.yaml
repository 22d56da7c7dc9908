# Sign off a whole sale: which design, how many instances, and what each failure costs.
#
#   lockbench plan examples/plans/whole-sale.yaml --out sale.html
#
# Put in your own figures. It exits 1 if any design misses a requirement, and some will:
# the page says which. It needs redis-server and MySQL or MariaDB installed, because
# lockbench fails over only servers that it started itself.

defaults:
  strategy: [handoff, atomic, reserve, queue]
  store: mysql
  items: 20
  skew: 1.1     # the most wanted item draws about a third of the buyers
  hold: 20ms    # the work of one purchase
  threads: 10   # of each instance

# Half of the buyers arrive in the first 0.6 s, which is a peak of 500 a second.
x-sale: &sale
  procs: 4
  stock: 40     # of each item
  clients: 600
  ramp: 6s
  arrivals: spike
  patience: 1s

experiments:
  - name: opening spike
    <<: *sale
    require: safe,p99<1s

  - name: instances for the peak
    command: capacity
    target: 500
    duration: 1s  # of each load that is tried; raise it for an answer to plan on
    require: p99<1s

  - name: Redis fails over
    <<: *sale
    during: failover@500ms
    require: safe

  # The replica confirms every commit, so nothing may be lost.
  - name: MySQL fails over
    <<: *sale
    during: store-failover@500ms+0s
    require: safe

  # No design can keep orders that the replica never received. This shows how many are lost.
  - name: MySQL replica lags
    <<: *sale
    during: store-failover@500ms+300ms
