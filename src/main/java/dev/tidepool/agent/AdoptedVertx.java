package dev.tidepool.agent;

import static java.util.Objects.requireNonNull;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.adopt.Adoption;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import dev.tidepool.bus.BusEndpoint;
import dev.tidepool.core.Overrides;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.Check;
import dev.tidepool.util.Log;
import dev.tidepool.verticle.Internals;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The adopted worker pools of one Vert.x: the default one, and the named ones, which are only
 * observed. Safe on any thread.
 *
 * <p>Their pools are no verticles, and their timers run on an event loop of their own. So the
 * application keeps its deployments and its loops, and may block those.
 */
final class AdoptedVertx {
  /** Each costs a millisecond and a report, and some applications make one for every job. */
  private static final int MOST_NAMED_POOLS = 100;

  /** The most further threads under {@code limit}. A pool gets one for every five of its own. */
  private static final int MOST_FURTHER = 8;

  private static final long BUS_POLL_MS = 20;

  private final Settings settings;
  private final VertxOptions options;
  private final int defaultSize;

  /** From then on, its event bus and its cluster may be gone. */
  volatile boolean isClosing;

  // Owned by this object's monitor, under which Vert.x's own must not be taken.
  private final List<AdoptedExecutor> open = new ArrayList<>();
  private int poolsMade;
  private Internals.@Nullable OwnLoop loop;
  private @Nullable Dashboard dashboard;

  AdoptedVertx(Settings settings, VertxOptions options) {
    this.settings = settings;
    this.options = options;
    defaultSize = options.getWorkerPoolSize();
  }

  /** Vert.x makes its default pool first, then its internal one, and later the named ones. */
  synchronized ExecutorService adopt(ExecutorService own, ThreadFactory threads, int size) {
    if (Internals.isMakingPrivateThread()) {
      return own;
    }
    int number = poolsMade++;
    if (number <= 1 && settings.mode() == Settings.Mode.GROW) {
      // Between these two pools, Vert.x tells its metrics how large the first one is.
      options.setWorkerPoolSize(number == 0 ? mostWorkers(Settings.Mode.GROW, size) : defaultSize);
    }
    if (number == MOST_NAMED_POOLS + 2) {
      Log.info("tidepool: only the first " + MOST_NAMED_POOLS + " named worker pools are observed");
    }
    if (number == 1 || number >= MOST_NAMED_POOLS + 2) {
      return own;
    }
    AdoptedExecutor executor =
        new AdoptedExecutor(
            this,
            number == 0 ? Adoption.POOL : nameOf(threads, number),
            number == 0 ? settings.mode() : Settings.Mode.OBSERVE,
            new VertxThreads(own, size, threads));
    open.add(executor);
    if (loop != null) {
      startPool(executor, loop.context());
    }
    return executor;
  }

  private String nameOf(ThreadFactory threads, int number) {
    String name = Names.fit(Adoption.POOL + "." + VertxTasks.poolName(threads));
    return open.stream().noneMatch(other -> other.name.equals(name))
        ? name
        : Names.fit(name + "." + number);
  }

  private static int mostWorkers(Settings.Mode mode, int size) {
    return mode == Settings.Mode.GROW ? Math.max(size, new PoolOptions().getMaxWorkers()) : size;
  }

  /** Until now, the pools' tasks have gone straight to their threads. */
  void start(Vertx vertx) {
    Internals.OwnLoop made = Internals.ownLoop(vertx, "tidepool-agent");
    Internals.beforeVertxCloses(vertx, this::beginClose);
    synchronized (this) {
      loop = made;
      open.forEach(executor -> startPool(executor, made.context()));
    }
    ThreadPoolManager first = managers().get(0);
    Pool.of(first).scheduler.override(bounds());
    Internals.within(
        made.context(),
        () -> {
          listenOnceStarted(first);
          return true;
        });
  }

  private synchronized List<ThreadPoolManager> managers() {
    return open.stream().map(AdoptedExecutor::manager).toList();
  }

  private Map<String, Overrides> bounds() {
    return Stream.concat(settings.min().keySet().stream(), settings.max().keySet().stream())
        .distinct()
        .collect(
            Collectors.toMap(
                site -> site,
                site ->
                    new Overrides(
                        false,
                        settings.min().getOrDefault(site, 0),
                        settings.max().getOrDefault(site, 0),
                        0)));
  }

  /** Vert.x 5.0 and any clustered one start their event bus later. */
  private void listenOnceStarted(ThreadPoolManager first) {
    Pool pool = Pool.of(first);
    if (!VertxTasks.hasStartedBus(pool.vertx)) {
      pool.home.after(BUS_POLL_MS, () -> listenOnceStarted(first));
    } else if (!isClosing) {
      BusEndpoint.join(pool);
      BusEndpoint.listen(pool);
      Integer port = settings.dashboard();
      Dashboard opened = port == null ? null : Dashboard.open(first, pool.vertx, port);
      if (opened != null) {
        synchronized (this) {
          dashboard = opened;
          managers().stream().skip(1).forEach(opened::add);
        }
      }
    }
  }

  private void startPool(AdoptedExecutor executor, Context home) {
    Settings.Mode mode = executor.mode;
    int size = executor.threads.size;
    PoolOptions asVertxHasIt =
        new PoolOptions()
            .setName(executor.name)
            .setSizing(mode == Settings.Mode.GROW ? Sizing.ADAPTIVE : Sizing.OBSERVE)
            // It has no thread until its first call, whose sender then starts one as on Vert.x.
            .setMinWorkers(1)
            .setMaxWorkers(Math.min(Check.MAX_WORKERS, mostWorkers(mode, size)))
            .setIdleTimeoutMs(Check.MAX_MS)
            .setQueueCapacity(Integer.MAX_VALUE)
            .setDrainTimeoutMs(Check.MAX_MS)
            .setStuckAfterMs(Check.MAX_MS);
    Internals.within(
        home,
        () -> {
          ThreadPoolManager manager = ThreadPoolManager.create(home.owner(), asVertxHasIt);
          Pool pool = Pool.of(manager);
          if (mode != Settings.Mode.GROW) {
            // A pool of one thread is how some applications keep their calls apart.
            boolean overtakes = mode == Settings.Mode.LIMIT && size > 1;
            pool.scheduler.startInOrderOfArrival(
                overtakes ? Math.min(MOST_FURTHER, (size + 4) / 5) : 0);
          }
          executor.attach(manager, home);
          if (dashboard != null) {
            dashboard.add(manager);
          }
          return true;
        });
  }

  private Future<Void> beginClose() {
    isClosing = true;
    List<ThreadPoolManager> all = managers();
    // Or a pause would keep worker verticles from stopping.
    all.forEach(manager -> Pool.of(manager).runtime.stop());
    // In a cluster, the default pool now leaves the bus, for which it needs the threads.
    return Pool.of(all.get(0)).home.ask(Future::succeededFuture);
  }

  /** Vert.x closes its default pool as the last step of its own close. */
  synchronized void closed(AdoptedExecutor executor) {
    if (open.remove(executor) && loop != null) {
      if (executor.name.equals(Adoption.POOL)) {
        requireNonNull(loop).close().run();
        loop = null;
      } else if (dashboard != null) {
        dashboard.remove(executor.manager());
      }
    }
  }
}
