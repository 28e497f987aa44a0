package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What adding, taking and cancelling cost with a short queue and with a very long one. */
final class QueueScaling {
  private static final int BATCH = 2_000;
  private static final int ROUNDS = 101;
  private static final ITask NOTHING = () -> {};

  private QueueScaling() {}

  static void run() {
    Vertx vertx = Vertx.vertx();
    System.out.println("tasks                   ns at 10,000 -> 1,000,000 queued");
    for (boolean options : new boolean[] {false, true}) {
      measure(vertx, 10_000, options);
      double[] few = measure(vertx, 10_000, options);
      double[] many = measure(vertx, 1_000_000, options);
      System.out.printf(
          Locale.ROOT,
          "%-23s add %.0f -> %.0f, take %.0f -> %.0f, cancel %.0f -> %.0f%n",
          options ? "key, priority, deadline" : "plain",
          few[0],
          many[0],
          few[1],
          many[1],
          few[2],
          many[2]);
    }
    vertx.close().await();
  }

  private static double[] measure(Vertx vertx, int queued, boolean options) {
    ThreadPoolManager pool =
        ThreadPoolManager.deploy(vertx, new PoolOptions().setQueueCapacity(2 * queued)).await();
    pool.pause();
    SplittableRandom random = new SplittableRandom(1);
    Supplier<TaskHandle<Void>> add =
        () ->
            options
                ? pool.submit(
                    NOTHING,
                    new TaskOptions()
                        .setKey("k" + random.nextLong())
                        .setPriority(random.nextInt(10))
                        .setDeadlineMs(random.nextInt(3_600_000, 7_200_000)))
                : pool.submit(NOTHING);
    List<TaskHandle<Void>> handles =
        Stream.generate(add).limit(queued).collect(Collectors.toCollection(ArrayList::new));
    double[][] nanos = new double[3][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      nanos[0][round] = time(i -> handles.add(add.get()));
      nanos[1][round] = time(i -> pool.queue().getTask());
      IntStream.range(0, BATCH).forEach(i -> handles.add(add.get()));
      List<TaskHandle<Void>> victims =
          random
              .ints(0, handles.size())
              .mapToObj(handles::get)
              .filter(handle -> !handle.isComplete())
              .distinct()
              .limit(BATCH)
              .toList();
      nanos[2][round] = time(i -> victims.get(i).cancel());
    }
    pool.queue().clearAllTask();
    pool.close().await();
    return Arrays.stream(nanos).mapToDouble(Bench::median).toArray();
  }

  private static double time(IntConsumer operation) {
    long start = System.nanoTime();
    IntStream.range(0, BATCH).forEach(operation);
    return (double) (System.nanoTime() - start) / BATCH;
  }
}
