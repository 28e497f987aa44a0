package dev.tidepool.app;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskType;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.metrics.PoolMetrics;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.TaskTypes;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.util.Check;
import dev.tidepool.web.PoolRouter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.json.JsonObject;
import io.vertx.micrometer.MetricsDomain;
import io.vertx.micrometer.MicrometerMetricsFactory;
import io.vertx.micrometer.MicrometerMetricsOptions;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs pools as a service of their own. */
@Command(
    name = "serve",
    description =
        "Run pools with an HTTP API, metrics and a dashboard, until SIGTERM or Ctrl-C drains them.")
final class ServeCommand implements Callable<Integer> {
  /** Longer than a load balancer usually keeps a connection, so that it is the one to close it. */
  private static final long IDLE_MS = 75_000;

  @Option(
      names = "--conf",
      paramLabel = "FILE",
      description = "YAML, or JSON if it ends in .json. Edits to the workers' bounds apply live.")
  private @Nullable Path conf;

  @Option(
      names = "--types",
      paramLabel = "JAR",
      arity = "1..*",
      description = "Jars or class folders with implementations of dev.tidepool.api.TaskType.")
  private List<Path> typeJars = new ArrayList<>();

  @Option(
      names = "--demo",
      description = "Register the type sleep, and add buttons that start sample load.")
  private boolean demo;

  private final PrometheusMeterRegistry registry =
      PoolMetrics.prepare(new PrometheusMeterRegistry(PrometheusConfig.DEFAULT));

  @Override
  public Integer call() throws IOException, InterruptedException, ReflectiveOperationException {
    ConfigFile file = conf == null ? null : new ConfigFile(conf);
    ServeConfig config = file == null ? ServeConfig.parse(new JsonObject(), Map.of()) : file.read();
    List<TaskType> types = findTypes();
    Vertx vertx = startVertx(config.cluster());
    List<ThreadPoolManager> pools =
        config.pools().stream().map(options -> createPool(vertx, options, types, config)).toList();
    for (String type : config.types().fieldNames()) {
      if (pools.stream().noneMatch(pool -> Pool.of(pool).types.has(type))) {
        throw new IllegalArgumentException(
            "in types, " + Check.show(type) + " is no type of any pool");
      }
    }
    PoolRouter router =
        new PoolRouter(config.access(), pools.toArray(ThreadPoolManager[]::new))
            .metrics(registry::scrape);
    if (demo) {
      new SampleLoad().addButtons(router);
    }
    // The port first, so that no task starts in a process that is about to give up.
    HttpServer server = listen(vertx, config, router);
    pools.forEach(pool -> start(pool, config));

    Signals.onStop(() -> drain(vertx, pools, server));
    if (config.cluster() != null) {
      System.out.printf(
          "Node %s joined %d others%n",
          Pool.of(pools.get(0)).node, Pool.of(pools.get(0)).runtime.peers.others().size());
    }
    System.out.printf(
        "Serving on http://%s:%d/%n",
        config.host().contains(":") ? "[" + config.host() + "]" : config.host(),
        server.actualPort());
    if (file != null) {
      file.watch(config, pools);
    }
    new CountDownLatch(1).await();
    return 0;
  }

  private static void start(ThreadPoolManager pool, ServeConfig config) {
    StoreOptions options = config.store();
    if (options == null) {
      pool.start().await();
      return;
    }
    TaskStore store = TaskStore.start(pool, options).await();
    config.schedules().stream()
        .filter(schedule -> schedule.pool().equals(pool.name()))
        .forEach(
            schedule -> store.schedule(schedule.name(), schedule.when(), schedule.task()).await());
  }

  private Vertx startVertx(@Nullable Cluster cluster) {
    // Vert.x's meters for the bus and the server would only repeat the pools' own, at a cost.
    MicrometerMetricsOptions metrics =
        new MicrometerMetricsOptions()
            .setEnabled(true)
            .addDisabledMetricsCategory(MetricsDomain.EVENT_BUS)
            .addDisabledMetricsCategory(MetricsDomain.HTTP_SERVER);
    VertxOptions options = new VertxOptions().setMetricsOptions(metrics);
    var builder = Vertx.builder().with(options).withMetrics(new MicrometerMetricsFactory(registry));
    return cluster == null ? builder.build() : cluster.join(builder, options).await();
  }

  private List<TaskType> findTypes() throws IOException {
    List<URL> urls = new ArrayList<>();
    for (Path jar : typeJars) {
      if (!Files.exists(jar)) {
        throw new IOException(jar + ": there is no such file");
      }
      urls.add(jar.toUri().toURL());
    }
    // Vert.x passes this loader on to the tasks, whose libraries look up services through it.
    Thread.currentThread()
        .setContextClassLoader(
            new URLClassLoader(urls.toArray(URL[]::new), getClass().getClassLoader()));
    try {
      List<TaskType> types =
          ServiceLoader.load(TaskType.class).stream().map(ServiceLoader.Provider::get).toList();
      if (types.isEmpty() && !typeJars.isEmpty()) {
        throw new IOException(
            "no jar of --types lists a class in META-INF/services/" + TaskType.class.getName());
      }
      return types;
    } catch (ServiceConfigurationError | LinkageError broken) {
      throw new IOException(
          broken + (broken.getCause() == null ? "" : ": " + broken.getCause()), broken);
    }
  }

  private ThreadPoolManager createPool(
      Vertx vertx, PoolOptions options, List<TaskType> types, ServeConfig config) {
    ThreadPoolManager pool = ThreadPoolManager.create(vertx, options);
    types.stream()
        .filter(type -> type.runsIn(pool.name()))
        .forEach(
            type ->
                Pool.of(pool)
                    .types
                    .register(
                        type.name(),
                        new TaskTypes.Registration(
                            null,
                            config.optionsOf(type.name(), type.options()),
                            type,
                            type.getClass(),
                            type.typed())));
    if (demo) {
      pool.register("sleep", config.optionsOf("sleep", new TypeOptions()), SampleLoad::sleep);
    }
    PoolMetrics.bind(pool, registry);
    return pool;
  }

  private static HttpServer listen(Vertx vertx, ServeConfig config, PoolRouter router) {
    return new IdleConnections(vertx, IDLE_MS)
        .serve(
            vertx.createHttpServer(new HttpServerOptions().setHttp2ClearTextEnabled(false)),
            router.build())
        .listen(config.port(), config.host())
        .recover(
            cause ->
                Future.failedFuture(
                    new IllegalStateException(
                        "cannot listen on " + config + ": " + cause.getMessage())))
        .await();
  }

  /** The server stays up meanwhile, to deliver results and to say on /health that it is going. */
  private static void drain(Vertx vertx, List<ThreadPoolManager> pools, HttpServer server) {
    Future<?> drained = Future.join(pools.stream().map(ThreadPoolManager::close).toList());
    System.out.println("Draining");
    drained.eventually(() -> server.shutdown(500, MILLISECONDS)).eventually(vertx::close).await();
    // A drain that was asked for is a success, not the signal's exit code.
    System.exit(0);
  }
}
