package dev.tidepool.metrics;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolStats;
import dev.tidepool.pool.Membership;
import dev.tidepool.pool.Pool;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.config.MeterFilter;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A pool's meters, named {@code tidepool.*} and tagged by pool and registered type. */
public final class PoolMetrics {
  private static final Duration[] BUCKETS =
      LongStream.of(1, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 10_000, 60_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);
  private static final Pattern PRIVATE_POOL = Pattern.compile(".+-(worker|loader)-[0-9]+");
  private static final Set<MeterRegistry> PREPARED = Collections.newSetFromMap(new WeakHashMap<>());

  /** SQL can insert tasks of any type. */
  private static final int MOST_STORED_TYPES = 1_000;

  private record Timers(Timer waits, Timer runs) {}

  private final Pool pool;
  private final MeterRegistry registry;
  private final Tags poolTag;
  private final Map<String, Timers> timers = new ConcurrentHashMap<>();
  private final Map<String, Counter> eventCounters;
  private final DownstreamMetrics downstreams;

  // Owned by this object's monitor.
  private final List<Meter> meters = new ArrayList<>();
  private final Set<String> storedTypes = new HashSet<>();
  private final Set<String> timedTypes = new HashSet<>();
  private boolean closed;

  private PoolMetrics(Pool pool, MeterRegistry registry) {
    this.pool = pool;
    this.registry = registry;
    poolTag = Tags.of("pool", pool.name);
    downstreams = new DownstreamMetrics(registry, poolTag);
    gauge("workers", "Workers by state", Tags.of("state", "active"), PoolStats::active);
    gauge("workers", "Workers by state", Tags.of("state", "sleeping"), PoolStats::sleeping);
    gauge("stuck", "Active workers whose task is stuck", Tags.empty(), PoolStats::stuck);
    gauge("limit", "Tasks that may run at once", Tags.empty(), PoolStats::limit);
    gauge("max.workers", "The most workers allowed", Tags.empty(), PoolStats::maxWorkers);
    gauge(
        "oldest.wait.seconds",
        "How long the oldest ready task has waited",
        Tags.empty(),
        stats -> stats.oldestWaitMs() / 1e3);
    counter(
        "rejected",
        "Tasks refused, malformed ones included",
        Tags.empty(),
        () -> pool.scheduler.stats(false).rejected());
    counter(
        "retries",
        "Attempts that led to another",
        Tags.empty(),
        () -> pool.scheduler.stats(false).retried());
    storedGauge("waiting", PoolStats.Stored::waiting);
    storedGauge("claimed", PoolStats.Stored::claimed);
    storedGauge("dead", PoolStats.Stored::dead);
    gauge(
        "store.up",
        "0 while this node cannot use its store",
        Tags.empty(),
        stats -> stats.stored() == null || stats.stored().failure() == null ? 1 : 0);
    eventCounters =
        Map.of(
            "loaded",
            loadCounter("succeeded"),
            "load failed",
            loadCounter("failed"),
            "skipped",
            eventCounter("firings.skipped", "Firings of schedules that made no task", Tags.empty()),
            "doomed",
            eventCounter(
                "dead.warnings", "Warnings that dead tasks will be deleted", Tags.empty()));
  }

  /**
   * Registers the pool's meters from its start until it closes, or until the verticles that bound
   * them have been undeployed.
   */
  public static void bind(ThreadPoolManager pool, MeterRegistry registry) {
    prepare(registry);
    Pool service = Pool.of(pool);
    Membership.Instance by = service.members.of(Vertx.currentContext());
    // Until then, a forerunner of the same name may have meters with the same ids.
    service
        .runtime
        .opened
        .future()
        .onSuccess(
            opened -> service.members.attach(by, registry, () -> register(service, registry)));
  }

  /** Returns what removes the meters. */
  private static Runnable register(Pool pool, MeterRegistry registry) {
    PoolMetrics metrics = new PoolMetrics(pool, registry);
    Runnable stopObserving =
        pool.observe(
            new PoolObserver() {
              @Override
              public void attempted(String type, long waitNanos, long runNanos) {
                Timers ofType = metrics.timersOf(type);
                if (ofType != null) {
                  ofType.waits.record(waitNanos, NANOSECONDS);
                  ofType.runs.record(runNanos, NANOSECONDS);
                }
              }

              @Override
              public void stats(PoolStats stats) {
                stats.types().keySet().forEach(metrics::timersOf);
                metrics.downstreams.update(stats);
                if (stats.stored() != null) {
                  stats.types().keySet().forEach(metrics::addStoredType);
                  stats.stored().types().keySet().forEach(metrics::addStoredType);
                }
              }

              @Override
              public void event(String name, long count) {
                Optional.ofNullable(metrics.eventCounters.get(name))
                    .ifPresent(counter -> counter.increment((double) count));
              }
            });
    return () -> {
      stopObserving.run();
      metrics.close();
    };
  }

  /**
   * Keeps out the meters that Vert.x would make, and keep for ever, for each worker's private pool.
   * {@link #bind} does this too, but Micrometer warns unless it is done before the first meter.
   */
  public static <R extends MeterRegistry> R prepare(R registry) {
    synchronized (PREPARED) {
      if (PREPARED.add(registry)) {
        registry.config().meterFilter(MeterFilter.deny(PoolMetrics::isOfPrivatePool));
        registry.getMeters().stream()
            .filter(meter -> isOfPrivatePool(meter.getId()))
            .forEach(registry::remove);
      }
    }
    return registry;
  }

  private static boolean isOfPrivatePool(Meter.Id id) {
    String name = id.getTag("pool_name");
    return name != null
        && id.getName().startsWith("vertx.")
        && PRIVATE_POOL.matcher(name).matches();
  }

  private @Nullable Timers timersOf(String type) {
    Timers known = timers.get(type);
    return known != null ? known : addType(type);
  }

  private synchronized @Nullable Timers addType(String type) {
    return closed
        ? null
        : timers.computeIfAbsent(
            type,
            unused -> {
              Tags tags = Tags.of("type", type);
              typeGauge("queued", "Tasks that wait", type, PoolStats.Type::queued);
              typeGauge("running", "Tasks on a worker", type, PoolStats.Type::active);
              typeGauge(
                  "type.limit",
                  "Tasks of a type that may run at once",
                  type,
                  PoolStats.Type::limit);
              typeGauge(
                  "type.pace", "Starts of a type allowed a second", type, PoolStats.Type::pace);
              typeGauge(
                  "type.tenants",
                  "Tenants that have tasks of a type",
                  type,
                  PoolStats.Type::tenants);
              typeGauge(
                  "type.outage",
                  "1 while nearly every call of a type fails",
                  type,
                  stats -> stats.outage() ? 1 : 0);
              addCommonGauges(type);
              outcomeCounter("succeeded", type, PoolStats.Type::succeeded);
              outcomeCounter("failed", type, PoolStats.Type::failed);
              outcomeCounter("cancelled", type, PoolStats.Type::cancelled);
              outcomeCounter("rejected", type, PoolStats.Type::rejected);
              counter(
                  "shed",
                  "Tasks refused or dropped because they would miss their deadlines",
                  tags,
                  () -> pool.scheduler.stats(pool.types.lane(type)).shed());
              counter(
                  "throttled",
                  "Attempts that a downstream pushed back",
                  tags,
                  () -> pool.scheduler.stats(pool.types.lane(type)).throttled());
              return new Timers(
                  timer("wait", "From ready to started", tags),
                  timer("run", "The length of an attempt", tags));
            });
  }

  /** A type may be known only to the store, only to this node, or to both. */
  private void addCommonGauges(String type) {
    if (timedTypes.add(type)) {
      Tags tags = Tags.of("type", type);
      addGauge(
          "type.oldest.wait.seconds",
          "How long a type's oldest ready task has waited, stored ones included",
          tags,
          () ->
              (pool.types.has(type)
                      ? pool.scheduler.stats(pool.types.lane(type)).oldestWaitMs()
                      : (double) backlog(type).oldestWaitMs())
                  / 1e3);
      addGauge(
          "type.paused",
          "1 while a type is paused",
          tags,
          () -> pool.scheduler.overridesOf(type).paused() ? 1 : 0);
    }
  }

  private synchronized void addStoredType(String type) {
    if (closed
        || (storedTypes.size() >= MOST_STORED_TYPES && !pool.types.has(type))
        || !storedTypes.add(type)) {
      return;
    }
    addCommonGauges(type);
    Map<String, ToLongFunction<PoolStats.Backlog>> states =
        Map.of(
            "due",
            PoolStats.Backlog::due,
            "not_due",
            PoolStats.Backlog::notDue,
            "claimed",
            PoolStats.Backlog::claimed,
            "dead",
            PoolStats.Backlog::dead);
    states.forEach(
        (state, count) ->
            addGauge(
                "type.stored",
                "A type's tasks in the store, of all nodes",
                Tags.of("type", type, "state", state),
                () -> count.applyAsLong(backlog(type))));
    addGauge(
        "type.unfit",
        "Tasks of a type that the nodes which claimed them could not read or hold",
        Tags.of("type", type),
        () -> backlog(type).unfit());
    addGauge(
        "type.unclaimed",
        "Due tasks of a type that no running node has registered",
        Tags.of("type", type),
        () -> backlog(type).registered() ? 0 : backlog(type).due());
  }

  private PoolStats.Backlog backlog(String type) {
    PoolStats.Stored stored = pool.scheduler.stats(false).stored();
    return stored == null
        ? PoolStats.Backlog.NONE
        : stored.types().getOrDefault(type, PoolStats.Backlog.NONE);
  }

  private void typeGauge(
      String name, String help, String type, Function<PoolStats.Type, Number> value) {
    addGauge(
        name,
        help,
        Tags.of("type", type),
        () -> value.apply(pool.scheduler.stats(pool.types.lane(type))));
  }

  private void outcomeCounter(String outcome, String type, ToLongFunction<PoolStats.Type> value) {
    counter(
        "tasks",
        "Outcomes",
        Tags.of("type", type, "outcome", outcome),
        () -> value.applyAsLong(pool.scheduler.stats(pool.types.lane(type))));
  }

  private void gauge(String name, String help, Tags tags, Function<PoolStats, Number> value) {
    addGauge(name, help, tags, () -> value.apply(pool.scheduler.stats(false)));
  }

  private void addGauge(String name, String help, Tags tags, Supplier<Number> value) {
    meters.add(
        Gauge.builder("tidepool." + name, value)
            .description(help)
            .tags(poolTag.and(tags))
            .register(registry));
  }

  private void storedGauge(String state, ToLongFunction<PoolStats.Stored> count) {
    gauge(
        "stored",
        "Tasks in the store, of all nodes",
        Tags.of("state", state),
        stats -> stats.stored() == null ? 0 : count.applyAsLong(stats.stored()));
  }

  private void counter(String name, String help, Tags tags, LongSupplier value) {
    meters.add(
        FunctionCounter.builder("tidepool." + name, pool, watched -> (double) value.getAsLong())
            .description(help)
            .tags(poolTag.and(tags))
            .register(registry));
  }

  private Counter loadCounter(String outcome) {
    return eventCounter("loads", "Calls to task sources", Tags.of("outcome", outcome));
  }

  private Counter eventCounter(String name, String help, Tags tags) {
    return keep(
        Counter.builder("tidepool." + name)
            .description(help)
            .tags(poolTag.and(tags))
            .register(registry));
  }

  private Timer timer(String name, String help, Tags tags) {
    return keep(
        Timer.builder("tidepool." + name)
            .description(help)
            .tags(poolTag.and(tags))
            .serviceLevelObjectives(BUCKETS)
            .distributionStatisticBufferLength(1)
            .register(registry));
  }

  private <M extends Meter> M keep(M meter) {
    meters.add(meter);
    return meter;
  }

  private synchronized void close() {
    closed = true;
    downstreams.close();
    meters.forEach(registry::remove);
    meters.clear();
  }
}
