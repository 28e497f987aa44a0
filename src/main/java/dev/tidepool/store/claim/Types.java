package dev.tidepool.store.claim;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolStats;
import dev.tidepool.core.Overrides;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * What the nodes of a store know of each other's types: what operators have set, and which some
 * node runs. Owned by the pool's context.
 */
public final class Types {
  private final Table table;
  private final Pool pool;

  /** A node that has not named a type for this long no longer runs it. */
  private final long silenceMs;

  /** Not the pool's node, which all the stores of a process share. */
  private final String node = UUID.randomUUID().toString();

  private Set<String> registered = Set.of();
  private Set<String> known = Set.of();
  private Set<String> paused = Set.of();
  private Map<String, Long> nodes = Map.of();
  private JsonArray readers = new JsonArray();
  private List<String> announced = List.of();
  private long announceAt = System.nanoTime();
  private Future<?> syncing = Future.succeededFuture();

  public Types(Table table, Pool pool, long leaseMs) {
    this.table = table;
    this.pool = pool;
    silenceMs = leaseMs;
  }

  public boolean isRegistered(String type) {
    return registered.contains(type) || announced.contains(type);
  }

  public Set<String> paused() {
    return paused;
  }

  boolean isRunElsewhere(String type) {
    return nodes.getOrDefault(type, 0L) > 1;
  }

  /**
   * A short name for this node's present handler of the type. A task that it cannot run remembers
   * that.
   */
  String reader(String type) {
    return HexFormat.of().toHexDigits(Objects.hash(node, pool.types.registration(type)));
  }

  /** So that the others stop leaving tasks to this node. */
  public Future<?> withdraw() {
    return syncing.transform(synced -> table.run(Role.LOOKUPS, Sql.WITHDRAW_NODE, node));
  }

  /** Unless the last one is still on its way. */
  public Future<?> sync() {
    if (syncing.isComplete()) {
      syncing = read().compose(read -> announce());
    }
    return syncing;
  }

  private Future<?> announce() {
    List<String> handled = pool.scheduler.isDraining() ? List.of() : pool.types.handled();
    JsonArray present =
        new JsonArray(handled.stream().map(type -> JsonArray.of(type, reader(type))).toList());
    if (present.equals(readers) && System.nanoTime() - announceAt < 0) {
      return Future.succeededFuture();
    }
    announced = handled;
    readers = present;
    announceAt = System.nanoTime() + MILLISECONDS.toNanos(silenceMs / 4);
    return table.insist(
        Role.LOOKUPS,
        table.statement(Sql.ANNOUNCE, present),
        table.statement(Sql.WITHDRAW_NODE, node),
        table.statement(Sql.ANNOUNCE_NODE, node, present, silenceMs),
        table.statement(Sql.FORGET_TYPES, DAYS.toMillis(7)));
  }

  public Future<Void> read() {
    return table
        .insist(Role.LOOKUPS, table.statement(Sql.TYPES))
        .map(
            rows -> {
              known = names(rows, row -> true);
              nodes =
                  rows.stream()
                      .collect(
                          Collectors.toMap(row -> row.text("type"), row -> row.number("nodes")));
              registered = names(rows, row -> row.number("silent_ms") < silenceMs);
              paused = names(rows, row -> row.number("paused") == 1);
              pool.scheduler.override(
                  rows.stream()
                      .collect(Collectors.toMap(row -> row.text("type"), Types::overrides)));
              return null;
            });
  }

  private static Overrides overrides(Row row) {
    return new Overrides(
        row.number("paused") == 1,
        (int) row.number("min_limit"),
        (int) row.number("max_limit"),
        row.number("relearnings"));
  }

  private static Set<String> names(List<Row> rows, Predicate<Row> chosen) {
    return rows.stream().filter(chosen).map(row -> row.text("type")).collect(Collectors.toSet());
  }

  /** A name that neither a node nor a stored task has is taken for a typing mistake. */
  public Future<Void> override(Overrides.Change change) {
    String type = change.type();
    return read()
        .compose(
            read -> {
              PoolStats.Stored stored = pool.scheduler.stats(false).stored();
              if (!known.contains(type)
                  && !pool.knows(change)
                  && (stored == null || !stored.types().containsKey(type))) {
                throw pool.unknown(change);
              }
              return table.insist(
                  Role.LOOKUPS,
                  table.statement(
                      Sql.OVERRIDE, type, change.action().name(), change.min(), change.max()));
            })
        .compose(written -> read());
  }
}
