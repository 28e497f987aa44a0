package dev.tidepool.bench;

import dev.tidepool.api.ITask;
import dev.tidepool.bench.Bulkheads.Bulkhead;
import dev.tidepool.bench.ConnectionPools.Pooled;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** One workload of {@link SharingBench} on one pool. Prints its figures. */
public final class SharingTrial {
  private static final int UNBOUNDED = Integer.MAX_VALUE;
  private static final int SITES = 12;

  private SharingTrial() {}

  /** The arguments are a workload, a pool, a library of connection pools and PostgreSQL's URL. */
  public static void main(String[] args) throws Exception {
    Bulkheads pools = new Bulkheads(args[1]);
    pools.attempts = 1;
    boolean isSites = args[0].equals("sites");
    Pooled db = ConnectionPools.open(args[2], args[3], Duration.ofSeconds(isSites ? 1 : 30));
    switch (args[0]) {
      case "batch" -> {
        Calls live = new Calls(pools.forType("live", 1_000, 3, UNBOUNDED), db.calls(10)).flow(100);
        Calls job = new Calls(pools.forType("job", 0, 7, UNBOUNDED), db.calls(500)).callers(300);
        Calls.perSecond(5, 15, live, job);
        System.out.println(live.served() + " " + live.p99() + " " + job.millis().size());
      }
      case "errand" -> {
        ITask query = db.calls(5);
        Downstream api = new Downstream(300, 0.3, UNBOUNDED);
        ITask errand =
            () -> {
              query.executeTask();
              api.call();
            };
        Calls orders = new Calls(pools.forType("order", 2_000, 128, UNBOUNDED), errand).flow(200);
        Calls flood = new Calls(pools.forType("db", 0, 8, UNBOUNDED), db.calls(20)).callers(300);
        Calls.perSecond(5, 15, orders, flood);
        System.out.println(orders.served() + " " + flood.millis().size());
      }
      default -> {
        // Sized by hand, the call sites have one bulkhead.
        Bulkhead common = args[1].equals("tuned") ? pools.forType("db", 0, 10, UNBOUNDED) : null;
        List<Calls> sites =
            IntStream.range(0, SITES)
                .mapToObj(i -> common != null ? common : pools.forType("site" + i, 0, 0, 0))
                .map(bulkhead -> new Calls(bulkhead, db.calls(100)).flow(150.0 / SITES, 12))
                .toList();
        Bench.block(12_000);
        int done = sites.stream().mapToInt(site -> site.millis().size()).sum();
        System.out.println(done + " " + sites.stream().mapToInt(site -> site.lost().get()).sum());
      }
    }
    Runtime.getRuntime().halt(0);
  }
}
