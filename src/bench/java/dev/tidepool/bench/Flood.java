package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;

/** Half a million bus requests of 1 KiB, far faster than the pool can run them. */
public final class Flood {
  private static final int REQUESTS = 500_000;

  /** Twice the queue's capacity. More would pile up in the sender, before any pool sees them. */
  private static final int UNANSWERED = 20_000;

  private Flood() {}

  public static void main(String[] args) throws InterruptedException {
    Vertx vertx = Vertx.vertx();
    ThreadPoolManager.deploy(vertx, new PoolOptions())
        .await()
        .register(
            "slow",
            task -> {
              Bench.block(20);
              return task.payload().getString("text").length();
            });
    Map<Integer, LongAdder> codes = new ConcurrentHashMap<>();
    Semaphore unanswered = new Semaphore(UNANSWERED);
    for (int i = 0; i < REQUESTS; i++) {
      unanswered.acquire();
      vertx
          .eventBus()
          .request(
              "pool.submit",
              JsonObject.of("type", "slow", "payload", JsonObject.of("text", "x".repeat(1_024))))
          .onComplete(
              reply -> {
                codes
                    .computeIfAbsent(
                        reply.succeeded() ? 200 : ((ReplyException) reply.cause()).failureCode(),
                        code -> new LongAdder())
                    .increment();
                unanswered.release();
              });
    }
    unanswered.acquire(UNANSWERED);
    System.out.println("replies by code: " + new TreeMap<>(codes));
    Bench.require(codes.keySet().equals(Set.of(200, 429)), "only results and 429 may come back");
    Runtime.getRuntime().halt(0);
  }
}
