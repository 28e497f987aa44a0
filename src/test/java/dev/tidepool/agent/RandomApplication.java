package dev.tidepool.agent;

import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.ThreadingModel;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.internal.ContextInternal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A small application that is drawn from a seed, and knows nothing of Tidepool. It is made of parts
 * that finish on any fixed pool of its size, however the threads are timed, because a call waits
 * only for earlier ones or for threads that are sure to come free.
 */
@SuppressWarnings("ThreadPriorityCheck") // A yield lets the threads interleave.
final class RandomApplication {
  private interface Body {
    Object run() throws Exception;
  }

  /** Each subclass is a call site. */
  private static class Site implements Callable<Object> {
    private Body body;

    @Override
    public Object call() throws Exception {
      return body.run();
    }
  }

  private static final List<Supplier<Site>> SITES =
      List.of(
          () -> new Site() {},
          () -> new Site() {},
          () -> new Site() {},
          () -> new Site() {},
          () -> new Site() {},
          () -> new Site() {},
          () -> new Site() {},
          () -> new Site() {});

  final int threads;

  /** How many threads have kept something in a thread-local. */
  final AtomicInteger threadsUsed = new AtomicInteger();

  private final SplittableRandom random;
  private final ThreadLocal<Integer> connection =
      ThreadLocal.withInitial(threadsUsed::incrementAndGet);
  private final Map<String, Future<?>> parts = new TreeMap<>();
  private final AtomicInteger audited = new AtomicInteger();
  private volatile boolean isOver;

  /** The threads that no endless loop or waiting parent may be holding. */
  private int free;

  private boolean isAudited;
  private Vertx vertx;

  /** A field, since Vert.x closes a pool that is garbage, with its calls unrun. */
  private WorkerExecutor named;

  RandomApplication(long seed) {
    random = new SplittableRandom(seed);
    threads = List.of(1, 2, 3, 5, 8, 20, 20, 50).get(random.nextInt(8));
    free = threads;
  }

  /** Returns each part's outcome. */
  Map<String, Object> run(Vertx given) {
    vertx = given;
    named = vertx.createSharedWorkerExecutor("named", 2);
    isAudited = random.nextBoolean();
    if (isAudited) {
      vertx
          .eventBus()
          .addOutboundInterceptor(
              delivery ->
                  vertx
                      .executeBlocking(audited::incrementAndGet, false)
                      .onComplete(written -> delivery.next()));
    }
    List<Map.Entry<String, Supplier<Future<?>>>> kinds =
        List.of(
            Map.entry("flood", this::flood),
            Map.entry("consumers", this::consumersOfEarlierProducers),
            Map.entry("chain", this::consumersOfAnOrderedProducer),
            Map.entry("barrier", this::barrier),
            Map.entry("loops", this::endlessLoops),
            Map.entry("nested", this::nestedCalls),
            Map.entry("ordered", this::orderedCalls),
            Map.entry("connections", this::twoConnectionsPerCall),
            Map.entry("verticle", this::workerVerticle),
            Map.entry("rally", this::rally),
            Map.entry("undeploy", this::undeploy));
    try {
      for (int i = 0, count = random.nextInt(3, 9); i < count; i++) {
        Map.Entry<String, Supplier<Future<?>>> kind = kinds.get(random.nextInt(kinds.size()));
        parts.put(i + " " + kind.getKey(), kind.getValue().get());
      }
      Map<String, Object> outcomes = new TreeMap<>();
      parts.forEach((name, part) -> outcomes.put(name, part.await()));
      outcomes.put("audited", audited.get());
      return outcomes;
    } finally {
      isOver = true;
    }
  }

  @Override
  public String toString() {
    List<String> open = new ArrayList<>(parts.keySet());
    open.removeIf(name -> parts.get(name).isComplete());
    return threads + " threads, with " + parts.keySet() + ", of which " + open + " are unfinished";
  }

  private int anySite() {
    return random.nextInt(SITES.size());
  }

  private Callable<Object> at(int site, Body body) {
    Site call = SITES.get(site).get();
    call.body =
        () -> {
          connection.get();
          return body.run();
        };
    return call;
  }

  private Future<Object> send(int site, Body body) {
    return vertx.executeBlocking(at(site, body), false);
  }

  /** The results, with a failure's text in the place of its result. */
  private static Future<List<Object>> each(int count, IntFunction<Future<Object>> call) {
    return Future.all(
            IntStream.range(0, count)
                .mapToObj(i -> call.apply(i).otherwise(Throwable::toString))
                .toList())
        .map(all -> all.list());
  }

  private Future<?> flood() {
    int site = anySite();
    Semaphore connections = new Semaphore(random.nextInt(1, 10), random.nextBoolean());
    return each(
        random.nextInt(1, 300),
        i ->
            send(
                site,
                () -> {
                  connections.acquire();
                  Thread.yield();
                  connections.release();
                  if (i % 7 == 0) {
                    throw new IllegalStateException("call " + i);
                  }
                  return i;
                }));
  }

  /** Any order but that of arrival lets the consumers take every thread. */
  private Future<?> consumersOfEarlierProducers() {
    int site = anySite();
    int producers = random.nextInt(1, 200);
    CountDownLatch produced = new CountDownLatch(producers);
    each(producers, i -> send(site, () -> countDown(produced)));
    return each(random.nextInt(1, 3 * threads + 1), i -> send(anySite(), () -> await(produced)));
  }

  /** On a fixed pool, an ordered queue has its thread before the calls that were sent after it. */
  private Future<?> consumersOfAnOrderedProducer() {
    int busy = anySite();
    int consumer = anySite();
    SplittableRandom own = random.split();
    CompletableFuture<Future<?>> consumers = new CompletableFuture<>();
    CountDownLatch sent = new CountDownLatch(1);
    CountDownLatch produced = new CountDownLatch(1);
    Deployable verticle =
        context -> {
          each(own.nextInt(3 * threads), i -> send(busy, () -> await(sent)));
          vertx.executeBlocking(at(own.nextInt(SITES.size()), () -> await(sent)));
          vertx.executeBlocking(at(busy, () -> countDown(produced)));
          consumers.complete(each(2 * threads, i -> send(consumer, () -> await(produced))));
          each(2 * threads, i -> send(busy, () -> i));
          sent.countDown();
          return Future.succeededFuture();
        };
    // It waits, or its consumers could come between the calls of a later part that must meet.
    vertx.deployVerticle(verticle).await();
    return consumers.join();
  }

  private Future<?> barrier() {
    // Calls of other threads may come between, but those all end.
    int parties = random.nextInt(1, free + 1);
    CountDownLatch all = new CountDownLatch(parties);
    return each(parties, i -> send(anySite(), () -> countDown(all) && await(all)));
  }

  private Future<?> endlessLoops() {
    int loops = random.nextInt(Math.min(free, 11));
    free -= loops;
    return each(
        loops,
        i -> {
          CompletableFuture<Object> started = new CompletableFuture<>();
          send(
              anySite(),
              () -> {
                started.complete(i);
                while (!isOver) {
                  Thread.yield();
                }
                return null;
              });
          return Future.fromCompletionStage(started);
        });
  }

  private Future<?> nestedCalls() {
    int parents = random.nextInt(free);
    free -= parents;
    int child = anySite();
    return each(
        parents,
        i ->
            send(
                anySite(),
                () -> {
                  CompletableFuture<Object> answer = new CompletableFuture<>();
                  send(child, () -> answer.complete(i));
                  return answer.get();
                }));
  }

  private Future<?> orderedCalls() {
    SplittableRandom own = random.split();
    List<Object> order = Collections.synchronizedList(new ArrayList<>());
    Deployable verticle =
        context -> {
          return each(
              own.nextInt(1, 100),
              i -> {
                Body note =
                    () ->
                        order.add(
                            List.of(
                                i,
                                context.equals(Vertx.currentContext()),
                                Context.isOnWorkerThread()));
                return own.nextInt(5) == 0
                    ? named.executeBlocking(note::run)
                    : vertx.executeBlocking(at(own.nextInt(SITES.size()), note));
              });
        };
    return vertx.deployVerticle(verticle).map(order);
  }

  /** One connection more than there are threads is just enough. */
  private Future<?> twoConnectionsPerCall() {
    int site = anySite();
    Semaphore connections = new Semaphore(threads + 1, true);
    return each(
        random.nextInt(1, 200),
        i ->
            send(
                site,
                () -> {
                  connections.acquire();
                  Thread.yield();
                  connections.acquire();
                  connections.release(2);
                  return i;
                }));
  }

  private Future<?> workerVerticle() {
    String address = "verticle" + parts.size();
    int messages = random.nextInt(1, 100);
    AtomicInteger inHandler = new AtomicInteger();
    Deployable verticle =
        context ->
            vertx
                .eventBus()
                .consumer(
                    address,
                    message -> {
                      int together = inHandler.incrementAndGet();
                      Thread.yield();
                      inHandler.decrementAndGet();
                      message.reply(
                          message.body() + " of " + together + " " + Context.isOnWorkerThread());
                    })
                .completion();
    Function<String, Future<List<Object>>> ask =
        id -> each(messages, i -> vertx.eventBus().request(address, i).map(reply -> reply.body()));
    return vertx
        .deployVerticle(verticle, new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER))
        .compose(id -> ask.apply(id).eventually(() -> vertx.undeploy(id)));
  }

  /**
   * Two worker verticles pass a count to and fro. With a thread to spare, one sometimes waits for
   * the other.
   */
  private Future<?> rally() {
    String address = "rally" + parts.size();
    int last = random.nextInt(2_000, 6_000);
    // The interceptor needs the sender's context, which is then busy.
    boolean waits = free > 1 && !isAudited;
    free -= waits ? 1 : 0;
    Semaphore answered = new Semaphore(0);
    CompletableFuture<Object> end = new CompletableFuture<>();
    IntFunction<Deployable> player =
        side ->
            context ->
                vertx
                    .eventBus()
                    .<Integer>consumer(
                        address + "." + side,
                        message -> {
                          int count = message.body();
                          if (count % 100 == 1) {
                            answered.release();
                          }
                          if (count == last
                              || !context.equals(
                                  ((ContextInternal) Vertx.currentContext()).unwrap())) {
                            end.complete(count);
                            return;
                          }
                          vertx.eventBus().send(address + "." + (1 - side), count + 1);
                          if (waits && count % 100 == 0) {
                            answered.acquireUninterruptibly();
                          }
                        })
                    .completion();
    DeploymentOptions worker = new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER);
    return Future.all(
            vertx.deployVerticle(player.apply(0), worker),
            vertx.deployVerticle(player.apply(1), worker))
        .onSuccess(both -> vertx.eventBus().send(address + ".0", 0))
        .compose(both -> Future.fromCompletionStage(end));
  }

  /** Vert.x interrupts the running call, and goes on with those behind it. */
  private Future<?> undeploy() {
    int site = anySite();
    int behind = random.nextInt(5);
    CompletableFuture<Void> running = new CompletableFuture<>();
    CompletableFuture<Future<List<Object>>> outcomes = new CompletableFuture<>();
    Deployable verticle =
        context -> {
          Body first = () -> running.complete(null) && await(new CountDownLatch(1));
          outcomes.complete(
              each(1 + behind, i -> vertx.executeBlocking(at(site, i == 0 ? first : () -> i))));
          return Future.succeededFuture();
        };
    return vertx
        .deployVerticle(verticle)
        .compose(id -> Future.fromCompletionStage(running).compose(begun -> vertx.undeploy(id)))
        .compose(gone -> outcomes.join());
  }

  private static boolean countDown(CountDownLatch latch) {
    latch.countDown();
    return true;
  }

  private static boolean await(CountDownLatch latch) throws InterruptedException {
    latch.await();
    return true;
  }
}
