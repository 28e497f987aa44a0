# The defaults of `serve --conf`. An unknown key is an error, and ${NAME} in a value is taken from
# the environment. Each entry of `pools` is also what `new PoolOptions(json)` reads.

http:
  host: 127.0.0.1           # any address but loopback requires a token
  port: 8080
  # token: ${TIDEPOOL_TOKEN}

store:                      # or `store: none`, which is the default in a cluster
  url: sqlite:data/tidepool.db   # or postgresql://user@host:5432/database
  # password: ${PGPASSWORD}
  leaseMs: 20000            # a silent node's tasks run elsewhere after this long
  retentionMs: 86400000     # how long a finished task can be looked up
  deadRetentionMs: 7776000000   # how long a dead task is kept: 90 days
  unfitMs: 3600000          # how long a task that no node can read waits for one that can

# cluster:                  # its ports have no authentication: use a private network
#   host: 10.0.0.1          # this node's address
#   port: 5701
#   busPort: 0              # 0 takes any free port
#   members: ["10.0.0.1:5701", "10.0.0.2:5701"]

# Edits to minWorkers and maxWorkers apply live; the rest needs a restart.
pools:
  - name: pool              # the prefix of bus addresses and thread names
    minWorkers: 1           # workers that stay when idle, and the lowest a limit goes; may be 0
    maxWorkers: 256         # the most workers there ever are
    sizing: adaptive        # adaptive learns a limit for each downstream; demand grows whenever tasks wait; observe also measures
    idleTimeoutMs: 10000    # a worker asleep this long retires
    queueCapacity: 10000    # tasks that may wait; the next one is refused
    # queueBytes: 100000000 # the same for their payloads; an eighth of the heap by default
    loadSize: 1000          # a loader fills the queue to this when a quarter of it or less is left
    pollIntervalMs: 1000    # how soon a loader asks an empty source again
    statsIntervalMs: 1000   # the period of pool.stats
    drainTimeoutMs: 30000   # how long closing lets accepted work finish
    stuckAfterMs: 60000     # an attempt that runs this long is reported with its stack
    virtualThreads: false   # true runs the workers on virtual threads; needs Java 21

# The downstream that a type shares, and a floor and a cap for its limit, in place of those in its code.
types: {}
#  report: { downstream: db, minConcurrency: 4, maxConcurrency: 12 }

# Recurring tasks, which need a store: see docs/schedules.md. Each has everyMs, or cron and zone.
schedules: []
#  - { name: nightly, cron: "30 2 * * *", zone: Europe/Berlin, type: report, payload: { days: 1 }, maxAttempts: 3 }
