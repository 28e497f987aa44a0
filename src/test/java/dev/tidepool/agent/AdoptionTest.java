package dev.tidepool.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.Tools;
import dev.tidepool.adopt.Adoption;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskContext;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.ThreadingModel;
import io.vertx.core.VerticleBase;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.internal.VertxBootstrap;
import io.vertx.core.internal.VertxInternal;
import io.vertx.core.json.JsonObject;
import io.vertx.core.metrics.MetricsOptions;
import io.vertx.core.spi.ExecutorServiceFactory;
import io.vertx.core.spi.VertxServiceProvider;
import io.vertx.core.spi.metrics.PoolMetrics;
import io.vertx.core.spi.metrics.VertxMetrics;
import io.vertx.ext.web.Router;
import io.vertx.jdbcclient.JDBCConnectOptions;
import io.vertx.jdbcclient.JDBCPool;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.PoolOptions;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Code that knows nothing of Tidepool, under each value of the setting. */
class AdoptionTest {
  private static final Logger LOG = Logger.getLogger("dev.tidepool");

  private final BlockingQueue<String> logged = new LinkedBlockingQueue<>();
  private final CountDownLatch gate = new CountDownLatch(1);
  private Vertx vertx;

  @AfterEach
  void close() throws InterruptedException {
    System.clearProperty("tidepool.adopt");
    gate.countDown();
    if (vertx != null) {
      vertx.close().await();
    }
    LOG.setFilter(null);
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().startsWith("vert.x-worker-thread")) {
        thread.join();
      }
    }
  }

  private void start(String mode, VertxOptions options) {
    System.setProperty("tidepool.adopt", mode);
    LOG.setFilter(entry -> !logged.add(entry.getMessage()));
    vertx = Vertx.vertx(options);
  }

  private ThreadPoolManager pool() {
    return Adoption.pool(vertx).orElseThrow();
  }

  private void awaitType(String name, long succeeded) {
    Adopted.awaitType(vertx, name, succeeded);
  }

  @Test
  void withoutTheSettingNothingChanges() {
    vertx = Vertx.vertx();
    assertThat(Adoption.pool(vertx)).isEmpty();
    assertThat(VertxTasks.defaultExecutor(vertx)).isInstanceOf(ThreadPoolExecutor.class);
  }

  /** Found only through the service file that a test writes. */
  public static final class Rival implements ExecutorServiceFactory {
    @Override
    public ExecutorService createExecutor(
        ThreadFactory threads, Integer concurrency, Integer size) {
      return INSTANCE.createExecutor(threads, concurrency, size);
    }
  }

  @Test
  void aFactoryLaterOnTheClassPathIsNotDisplacedInSilence(@TempDir Path jar) throws IOException {
    Path services = Files.createDirectories(jar.resolve("META-INF/services"));
    Files.writeString(
        services.resolve(VertxServiceProvider.class.getName()), Rival.class.getName());
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader longer = new URLClassLoader(new URL[] {jar.toUri().toURL()}, usual)) {
      Thread.currentThread().setContextClassLoader(longer);
      assertThatThrownBy(() -> start("observe", new VertxOptions()))
          .hasMessageContaining("AdoptionTest$Rival already makes");
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }

  @Test
  void aBootstrapThatIsInitialisedTwiceIsAdoptedOnce() {
    System.setProperty("tidepool.adopt", "observe");
    vertx = VertxBootstrap.create().init().init().vertx();
    assertThat(vertx.executeBlocking(() -> 1).await()).isOne();
    assertThat(pool().stats().accepted()).isOne();
  }

  @Test
  void aBadValueOrAPlatformWithItsOwnPoolsIsAnErrorAtTheStart() {
    assertThatThrownBy(() -> start("yes", new VertxOptions()))
        .hasMessageContainingAll("tidepool.adopt", "observe, limit, grow, off", "\"yes\"");
    System.setProperty("tidepool.adopt", " Observe ");
    assertThatThrownBy(
            () ->
                VertxBootstrap.create()
                    .executorServiceFactory(ExecutorServiceFactory.INSTANCE)
                    .init())
        .hasMessageContaining("already makes Vert.x's worker pools");
  }

  @ParameterizedTest
  @ValueSource(strings = {"observe", "limit", "grow"})
  void eachCallSiteIsATypeAndOrderContextsAndLoadersStay(String mode) throws Exception {
    start(mode, new VertxOptions());
    List<Integer> order = new CopyOnWriteArrayList<>();
    try (java.net.URLClassLoader own = new java.net.URLClassLoader(new java.net.URL[0])) {
      Deployable verticle =
          context -> {
            List<Future<?>> all = new ArrayList<>();
            Supplier<Boolean> isAsEver =
                () ->
                    context.equals(Vertx.currentContext())
                        && Context.isOnWorkerThread()
                        && own.equals(Thread.currentThread().getContextClassLoader())
                        && Thread.currentThread().getName().startsWith("vert.x-worker-thread");
            for (int i = 0; i < 600; i += 2) {
              int number = i;
              all.add(vertx.executeBlocking(() -> order.add(number) && isAsEver.get()));
              all.add(vertx.executeBlocking(() -> order.add(number + 1)));
              all.add(vertx.executeBlocking(isAsEver::get, false));
            }
            return Future.all(all).expecting(results -> !results.list().contains(false));
          };
      vertx.deployVerticle(verticle, new DeploymentOptions().setClassLoader(own)).await();
    }
    assertThat(order).hasSize(600).isSorted();
    awaitType("AdoptionTest.eachCallSiteIsATypeAndOrderContextsAndLoadersStay.4", 300);

    assertThat(vertx.deploymentIDs()).hasSize(1);
    assertThat(ThreadPoolManager.find(vertx, "vertx")).isPresent();
    vertx.close().await();
    assertThat(logged)
        .anyMatch(
            line ->
                line.matches(
                    "vertx: AdoptionTest.* \\(AdoptionTest.java:[0-9]+\\): .*a second; waits .*% of the workers' time; it .*"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"observe", "limit", "grow"})
  void routesWorkerVerticlesAndTheJdbcClientWorkAndAreToldApart(String mode) throws Exception {
    Tools.require(Postgres.binaries(), "postgresql");
    start(mode, new VertxOptions());
    Router router = Router.router(vertx);
    router.get("/orders/:id").blockingHandler(request -> request.end("order"));
    router.post("/slow").blockingHandler(request -> request.end("slow"), false);
    int port =
        vertx.createHttpServer().requestHandler(router).listen(0, "127.0.0.1").await().actualPort();
    java.net.http.HttpClient client = java.net.http.HttpClient.newHttpClient();
    for (int i = 0; i < 5; i++) {
      HttpRequest.Builder request =
          HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/orders/" + i));
      assertThat(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body())
          .isEqualTo("order");
      request
          .uri(URI.create("http://127.0.0.1:" + port + "/slow"))
          .POST(HttpRequest.BodyPublishers.noBody());
      assertThat(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body())
          .isEqualTo("slow");
    }
    awaitType("GET:orders.id", 5);
    awaitType("POST:slow", 5);

    vertx
        .deployVerticle(
            Echo.class, new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER))
        .await();
    Future.all(IntStream.range(0, 200).mapToObj(i -> vertx.eventBus().request("echo", i)).toList())
        .await();
    awaitType("AdoptionTest.Echo", 2);

    try (Postgres postgres = new Postgres()) {
      Pool database =
          JDBCPool.pool(
              vertx,
              new JDBCConnectOptions().setJdbcUrl(postgres.jdbcUrl("postgres")),
              new PoolOptions().setMaxSize(4));
      database.query("CREATE TABLE seen (n integer)").execute().await();
      Future.all(
              IntStream.range(0, 100)
                  .mapToObj(
                      i ->
                          database.withTransaction(
                              own -> own.query("INSERT INTO seen VALUES (" + i + ")").execute()))
                  .toList())
          .await();
      assertThat(postgres.psql("postgres", "SELECT count(*) FROM seen")).isEqualTo("100");
      awaitType("vertx-jdbc-client", 100);
      database.close().await();
    }
  }

  public static final class Echo extends VerticleBase {
    @Override
    public Future<?> start() {
      return vertx
          .eventBus()
          .consumer("echo", message -> message.reply(message.body()))
          .completion();
    }
  }

  private List<Future<Boolean>> flood(int calls, Semaphore started) {
    return Stream.generate(
            () ->
                vertx.executeBlocking(
                    () -> {
                      started.release();
                      return gate.await(1, TimeUnit.HOURS);
                    },
                    false))
        .limit(calls)
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "observe, 20, false",
    "limit, 20, true",
    "limit, 4, true",
    "limit, 50, true",
    "limit, 1, false",
    "grow, 20, true"
  })
  void aQuietCallPassesAFloodUnlessThePoolIsObservedOrHasOneThread(
      String mode, int size, boolean passes) throws Exception {
    start(mode, new VertxOptions().setWorkerPoolSize(size));
    Semaphore started = new Semaphore(0);
    flood(100, started);
    started.acquire(size);
    Future<Integer> other = vertx.executeBlocking(() -> 1, false);
    assertThat(
            vertx
                .createSharedWorkerExecutor("own", 1)
                .executeBlocking(() -> Thread.currentThread().getName())
                .await())
        .isEqualTo("own-0");
    if (passes) {
      assertThat(other.await()).isOne();
    } else {
      assertThat(other.isComplete()).isFalse();
      assertThat(pool().stats())
          .extracting(PoolStats::active, PoolStats::queued)
          .containsExactly(size, 101 - size);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"observe", "limit", "grow"})
  void noTaskIsRefusedOrLostToAClearOrAClose(String mode) {
    start(mode, new VertxOptions());
    List<Future<?>> all = new ArrayList<>(flood(20_000, new Semaphore(0)));
    all.add(vertx.executeBlocking(() -> 1));
    pool().queue().clearAllTask();
    gate.countDown();
    Future.all(all).await();
    pool().close().await();
    assertThat(
            vertx
                .executeBlocking(() -> 2)
                .compose(two -> vertx.executeBlocking(() -> two, false))
                .await())
        .isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"observe", "limit", "grow"})
  void anOrderedQueueThatHasBegunIsFinishedAfterVertxHasClosed(String mode) throws Exception {
    start(mode, new VertxOptions());
    Semaphore begun = new Semaphore(0);
    Semaphore closed = new Semaphore(0);
    CountDownLatch rest = new CountDownLatch(50);
    Context context = vertx.getOrCreateContext();
    context.executeBlocking(
        () -> {
          begun.release();
          closed.acquireUninterruptibly();
          return null;
        });
    for (int i = 0; i < 50; i++) {
      context.executeBlocking(Executors.callable(rest::countDown));
    }
    begun.acquire();
    vertx.close().await();
    closed.release();
    assertThat(rest.await(30, TimeUnit.SECONDS)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"observe", "limit", "grow"})
  void aCallThatHasNotBegunNeverDoesAfterTheClose(String mode) throws Exception {
    start(mode, new VertxOptions().setWorkerPoolSize(1));
    if (mode.equals("grow")) {
      pool().resize(0, 1).await();
    }
    CompletableFuture<Thread> only = new CompletableFuture<>();
    vertx.executeBlocking(
        () -> only.complete(Thread.currentThread()) && gate.await(1, TimeUnit.HOURS), false);
    Thread thread = only.get();
    AtomicInteger begun = new AtomicInteger();
    vertx.executeBlocking(begun::incrementAndGet);
    vertx.executeBlocking(begun::incrementAndGet, false);
    vertx.close().await();
    thread.join();
    assertThat(begun).hasValue(0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"off", "observe", "limit"})
  void aCallForWhichAThreadIsFreeRunsThoughItsPoolClosesAtOnce(String mode) {
    start(mode, new VertxOptions());
    for (int i = 0; i < 20; i++) {
      WorkerExecutor named = vertx.createSharedWorkerExecutor("job" + i, 2);
      Future<Integer> call = named.executeBlocking(() -> 1, i % 2 == 0);
      named.close();
      assertThat(call.await()).isOne();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"off", "observe", "limit"})
  void anInterruptThatIsLeftStandingPassesDownAnOrderedQueue(String mode) throws Exception {
    start(mode, new VertxOptions());
    Semaphore begun = new Semaphore(0);
    CountDownLatch interrupted = new CountDownLatch(10);
    Context context = vertx.getOrCreateContext();
    for (int i = 0; i < 10; i++) {
      context.executeBlocking(
          () -> {
            begun.release();
            try {
              gate.await();
            } catch (InterruptedException closing) {
              interrupted.countDown();
              Thread.currentThread().interrupt();
            }
            return null;
          });
    }
    begun.acquire();
    vertx.close().await();
    assertThat(interrupted.await(30, TimeUnit.SECONDS)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"off", "observe", "limit"})
  void theSendersThreadIsLeftAsItWasAndStartsTheFirstWorker(String mode) {
    start(mode, new VertxOptions());
    InheritableThreadLocal<String> inherited = new InheritableThreadLocal<>();
    ClassLoader own = new ClassLoader() {};
    Deployable verticle =
        context -> {
          Thread.currentThread().setContextClassLoader(own);
          vertx.createSharedWorkerExecutor("named");
          assertThat(Thread.currentThread().getContextClassLoader()).isSameAs(own);
          inherited.set("from the sender");
          return vertx.executeBlocking(inherited::get).expecting("from the sender"::equals);
        };
    assertThat(vertx.deployVerticle(verticle).await()).isNotNull();
  }

  private Future<Boolean> held(Semaphore started) {
    return vertx.executeBlocking(
        () -> {
          started.release();
          return gate.await(1, TimeUnit.HOURS);
        },
        false);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "limit,max.AdoptionTest.held=2,max.Typo=1",
        "grow,max.AdoptionTest.held=2,max.Typo=1",
        "limit"
      })
  void boundsHoldFromACallSitesFirstCall(String setting) throws Exception {
    start(setting, new VertxOptions());
    if (setting.equals("limit")) {
      pool()
          .limit("AdoptionTest.held", null, 2)
          .compose(set -> pool().limit("Typo", null, 1))
          .await();
    }
    Semaphore started = new Semaphore(0);
    List<Future<Boolean>> calls = Stream.generate(() -> held(started)).limit(10).toList();
    started.acquire(2);
    assertThat(pool().stats().queued()).isEqualTo(8);
    gate.countDown();
    Future.all(calls).await();
    awaitType("AdoptionTest.held", 10);
    vertx.close().await();
    assertThat(logged).anyMatch(line -> line.endsWith("no call site of that name has run: Typo"));
  }

  @Test
  void namedPoolsAreObservedButTidepoolsOwnWorkersAreNot() {
    start("limit", new VertxOptions());
    String site =
        vertx
            .createSharedWorkerExecutor("db pool", 3)
            .executeBlocking(() -> TaskContext.current().type())
            .await();
    ThreadPoolManager named = ThreadPoolManager.find(vertx, "vertx.db.pool").orElseThrow();
    Adopted.awaitType(named, site, 1);
    assertThat(named.getMaxWorkers()).isEqualTo(3);
    ThreadPoolManager own =
        ThreadPoolManager.deploy(vertx, new dev.tidepool.api.PoolOptions()).await();
    assertThat(
            ThreadPoolManager.find(
                vertx,
                "vertx."
                    + own.submit(() -> Thread.currentThread().getName().replaceAll("-0$", ""))
                        .await()))
        .isEmpty();
  }

  @Test
  void statsGoOnTheBusOnlyOnceSomebodyListens() {
    start("observe", new VertxOptions());
    List<String> intercepted = new CopyOnWriteArrayList<>();
    vertx
        .eventBus()
        .addOutboundInterceptor(
            delivery -> {
              intercepted.add(delivery.message().address());
              delivery.next();
            });
    vertx.executeBlocking(() -> 1).await();
    Promise<JsonObject> stats = Promise.promise();
    vertx
        .eventBus()
        .<JsonObject>consumer("vertx.stats", message -> stats.tryComplete(message.body()));
    assertThat(stats.future().await().getString("pool")).isEqualTo("vertx");
    assertThat(intercepted).containsOnly("vertx.stats");
  }

  @Test
  void theDashboardNeedsNoCodeAndShowsNamedPoolsAsTheyCome() throws Exception {
    start("observe,dashboard=0", new VertxOptions());
    URI pools = URI.create(logged.take().replaceAll(".* is at ", "") + "api/pools?stats=false");
    assertThat(pools).hasHost("127.0.0.1");
    java.net.http.HttpClient client = java.net.http.HttpClient.newHttpClient();
    io.vertx.core.WorkerExecutor named = vertx.createSharedWorkerExecutor("db");
    HttpRequest request = HttpRequest.newBuilder(pools).build();
    assertThat(client.send(request, HttpResponse.BodyHandlers.ofString()).body())
        .contains("\"vertx\"", "\"vertx.db\"");
    named.close().await();
    assertThat(client.send(request, HttpResponse.BodyHandlers.ofString()).body())
        .doesNotContain("vertx.db");
  }

  @Test
  void aBlockedEventLoopGetsItsWorkerAndAPauseDoesNotHoldUpTheClose() {
    start("limit", new VertxOptions());
    Deployable waitsForItsOwnCall =
        context -> {
          CountDownLatch ran = new CountDownLatch(1);
          context.executeBlocking(Executors.callable(ran::countDown), false);
          ran.await();
          return Future.succeededFuture();
        };
    vertx.deployVerticle(waitsForItsOwnCall).await();
    vertx
        .deployVerticle(
            Echo.class, new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER))
        .await();
    pool().pause();
    vertx.close().await();
    assertThat(vertx.deploymentIDs()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"observe", "limit", "grow"})
  void vertxsPoolMetricsAndBlockedThreadWarningsStay(String mode) throws Exception {
    System.setProperty("tidepool.adopt", mode);
    Map<String, Integer> pools = new ConcurrentHashMap<>();
    Semaphore begun = new Semaphore(0);
    VertxMetrics metrics =
        new VertxMetrics() {
          @Override
          public PoolMetrics<?, ?> createPoolMetrics(String type, String name, int size) {
            pools.put(name, size);
            return new PoolMetrics<Object, Object>() {
              @Override
              public Object begin() {
                begun.release();
                return null;
              }
            };
          }
        };
    vertx =
        Vertx.builder()
            .with(
                new VertxOptions()
                    .setBlockedThreadCheckInterval(5)
                    .setMaxWorkerExecuteTime(1_000_000)
                    .setMetricsOptions(new MetricsOptions().setEnabled(true)))
            .withMetrics(options -> metrics)
            .build();
    BlockingQueue<String> blocked = new LinkedBlockingQueue<>();
    ((VertxInternal) vertx)
        .blockedThreadChecker()
        .setThreadBlockedHandler(event -> blocked.add(event.thread().getName()));
    flood(1, new Semaphore(0));
    begun.acquire();
    assertThat(blocked.take()).startsWith("vert.x-worker-thread");
    // From Java 21 on, Vert.x has this one too.
    pools.remove("vert.x-virtual-thread");
    assertThat(pools)
        .isEqualTo(
            Map.of(
                "vert.x-worker-thread",
                mode.equals("grow") ? 256 : 20,
                "vert.x-internal-blocking",
                20));
  }
}
