package com.example.orders;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.api.TypedTask;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.Schedule;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.web.Access;
import dev.tidepool.web.PoolHandlers;
import dev.tidepool.web.PoolRouter;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.http.HttpServer;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import io.vertx.ext.web.handler.HttpException;
import java.io.IOException;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes orders for many shops. No thread count is set: the payment provider and the database each
 * find their own, and the types that call the database share its connections.
 */
public final class OrderService extends VerticleBase {
  record Order(String customer, int cents) {}

  record Charge(long order, int cents) {}

  record Receipt(String reference) {}

  record Email(long order, String customer) {}

  record Audit(long order) {}

  private static final TypedTask<Audit, Boolean> AUDIT =
      new TypedTask<>("audit", Audit.class, Boolean.class);
  private static final TypedTask<Order, Void> ORDER =
      new TypedTask<>("order", Order.class, Void.class);
  private static final TypedTask<Charge, Receipt> CHARGE =
      new TypedTask<>("charge", Charge.class, Receipt.class);
  private static final TypedTask<Email, Boolean> EMAIL =
      new TypedTask<>("email", Email.class, Boolean.class);

  private final String databaseUrl =
      Objects.requireNonNull(System.getenv("DATABASE_URL"), "set DATABASE_URL");
  private final Orders orders = new Orders(databaseUrl);
  private final PaymentSdk payments = new PaymentSdk(System.getProperty("payments.url"));
  private @Nullable HttpServer server;

  @Override
  public Future<?> start() {
    // Every instance asks for the same pool, and registers the same types.
    ThreadPoolManager pool =
        ThreadPoolManager.create(vertx, new PoolOptions().setName("orders"))
            .register(CHARGE, this::charge)
            .register("orders", onDatabase())
            .register(AUDIT, onDatabase(), (audit, task) -> orders.audit(audit.order()))
            .register(
                EMAIL,
                onDatabase().setDefaults(new TaskOptions().setMaxAttempts(10).setBackoffMs(1_000)),
                (email, task) -> orders.sendEmail(email.order(), email.customer()))
            .register("report", onDatabase(), task -> orders.writeReport());
    return TaskStore.start(pool, new StoreOptions(databaseUrl))
        .compose(
            store ->
                pool.submit("orders", orders::createTables)
                    .compose(
                        made ->
                            store.schedule(
                                "nightly-report",
                                Schedule.cron("30 2 * * *", ZoneId.of("Europe/Berlin")),
                                new NewTask("report", new JsonObject())))
                    .compose(scheduled -> listen(pool, store)));
  }

  private static TypeOptions onDatabase() {
    return new TypeOptions().setDownstream("db");
  }

  /** A real service takes the tenant from the login, since each name gets a share. */
  private static String shop(RoutingContext request) {
    String shop = Objects.requireNonNullElse(request.request().getHeader("X-Shop"), "main");
    if (!shop.matches("[\\w-]{1,64}")) {
      throw new HttpException(400, "X-Shop must be up to 64 letters, digits and dashes");
    }
    return shop;
  }

  private Future<?> listen(ThreadPoolManager pool, TaskStore store) {
    Router router = Router.router(vertx);
    router.route().failureHandler(PoolHandlers::refusals).failureHandler(OrderService::mistakes);
    router
        .post("/orders")
        .handler(BodyHandler.create(false).setBodyLimit(10_000))
        .respond(request -> place(pool, store, shop(request), read(request)));
    router.postWithRegex("/audits/(?<last>\\d{1,4})").respond(request -> audit(store, request));
    router
        .getWithRegex("/orders/(?<id>\\d{1,18})")
        .handler(PoolHandlers.blocking(pool, "orders", 2_000, OrderService::shop, this::show));
    router
        .route("/ops/*")
        .subRouter(new PoolRouter(Access.token(System.getenv("OPS_TOKEN")), pool).build());
    return vertx
        .createHttpServer()
        .requestHandler(router)
        .listen(Integer.parseInt(System.getenv().getOrDefault("PORT", "8080")), "127.0.0.1")
        .onSuccess(listening -> server = listening);
  }

  /** An order that is not found is an answer. An exception would count as a failed task. */
  private void show(RoutingContext request) throws SQLException {
    Optional<JsonObject> order = orders.find(Long.parseLong(request.pathParam("id")));
    request.response().setStatusCode(order.isPresent() ? 200 : 404);
    request.json(order.orElse(JsonObject.of("error", "no such order")));
  }

  /** A batch of slow queries, one stored task for each order up to the last. */
  private static Future<JsonObject> audit(TaskStore store, RoutingContext request) {
    TaskOptions forShop = new TaskOptions().setTenant(shop(request));
    List<NewTask> batch =
        LongStream.rangeClosed(1, Long.parseLong(request.pathParam("last")))
            .mapToObj(order -> NewTask.of(AUDIT, new Audit(order), forShop))
            .toList();
    return store.enqueue(batch).map(ids -> JsonObject.of("enqueued", ids.size()));
  }

  private static Order read(RoutingContext request) {
    try {
      return ORDER.payload(
          new JsonObject(Objects.requireNonNullElse(request.body().asString(), "")));
    } catch (RuntimeException unfit) {
      throw new HttpException(400, unfit.getMessage());
    }
  }

  /** A client's mistake is told to the client. Anything else goes on, and Vert.x logs it. */
  private static void mistakes(RoutingContext request) {
    if (request.failure() instanceof HttpException http && http.getStatusCode() < 500) {
      request.response().setStatusCode(http.getStatusCode());
      request.json(JsonObject.of("error", http.getPayload()));
    } else {
      request.next();
    }
  }

  /** Only the first step has a deadline: an order that has begun is finished, whatever the load. */
  private Future<JsonObject> place(
      ThreadPoolManager pool, TaskStore store, String shop, Order order) {
    return pool.submit(
            "orders",
            () -> orders.insert(order.customer(), order.cents()),
            new TaskOptions().setTenant(shop).setDeadlineMs(2_000))
        .compose(
            id ->
                pool.submit(CHARGE, new Charge(id, order.cents()))
                    .compose(
                        receipt ->
                            pool.submit(
                                "orders",
                                () -> {
                                  NewTask email =
                                      NewTask.of(EMAIL, new Email(id, order.customer()));
                                  orders.markPaid(
                                      id,
                                      receipt.reference(),
                                      transaction -> store.enqueue(transaction, List.of(email)));
                                  return JsonObject.of("id", id, "payment", receipt.reference());
                                },
                                new TaskOptions().setTenant(shop))));
  }

  private Receipt charge(Charge charge, TaskContext task) throws IOException, InterruptedException {
    try {
      return new Receipt(payments.charge("order-" + charge.order(), charge.cents()));
    } catch (PaymentSdk.RateLimited limited) {
      throw Retry.throttled(limited.retryAfter, limited);
    }
  }

  /** The pool stays open until this is over, so requests that are under way can finish. */
  @Override
  public Future<?> stop() {
    return (server == null ? Future.succeededFuture() : server.shutdown())
        .onComplete(stopped -> orders.close());
  }
}
