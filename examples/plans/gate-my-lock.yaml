# Fail a build when a change breaks your lock.
#
#   make -C examples redis-py
#   lockbench plan examples/plans/gate-my-lock.yaml --out junit.xml
#
# The lock here is redis-py's. Put in the command of your own adapter.

defaults:
  exec: mine=examples/redis-py/.venv/bin/python examples/redis-py/adapter.py
  require: safe

experiments:
  - name: a rush
    clients: 100
    stock: 50
    require: safe,unserved=0

  - name: known limits
    command: faults
    fault: [slow, pause, crash, late-release]
    # A lease that is neither renewed nor fenced cannot survive these two.
    expect:
      mine: {slow: unsafe, pause: unsafe}

  - name: promises
    command: check
