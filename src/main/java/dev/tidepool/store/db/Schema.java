package dev.tidepool.store.db;

import static java.util.Objects.requireNonNull;

import dev.tidepool.pool.Pool;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Brings a database up to this version's format, and checks that the node can use it. */
public final class Schema {
  /** Each format is made from the one before by one file. */
  public static final int VERSION = 4;

  /** A migration gives way to long transactions, since every producer would wait behind it. */
  private static final int TRIES_WHILE_LOCKED = 30;

  private static final long PAUSE_MS = 1_000;

  private final Pool pool;
  private final Table table;
  private int tries;

  private Schema(Pool pool, Table table) {
    this.pool = pool;
    this.table = table;
  }

  public static String fileName(int version) {
    return "V" + version + "__tidepool.sql";
  }

  /** The database is {@code postgresql} or {@code sqlite}. */
  public static String migration(String database, int version) {
    return Sql.resource("/dev/tidepool/store/" + database + "/" + fileName(version));
  }

  /** What must come before the files in their transaction. */
  public static String preamble(String database) {
    return requireNonNull(Sql.parse(Sql.resource(database + ".sql")).get(Sql.LOCK_SCHEMA));
  }

  public static Future<?> prepare(Pool pool, Table table) {
    Schema schema = new Schema(pool, table);
    return schema
        .firstVersion()
        .compose(schema::upgrade)
        .onComplete(done -> table.channel(Role.MIGRATION).close())
        .compose(current -> table.run(Role.LOOKUPS, schema.plain(Sql.MISSING_RIGHTS)))
        .compose(
            missing ->
                missing.isEmpty()
                    ? table.run(Role.LOOKUPS, schema.plain(Sql.PLACE))
                    : Future.failedFuture(
                        "its role must be granted "
                            + missing.stream()
                                .map(row -> row.text("missing"))
                                .collect(Collectors.joining(", "))))
        .onSuccess(rows -> table.place = rows.get(0));
  }

  /** Asks twice, since loading the driver and TLS can take all the time that connecting has. */
  private Future<Integer> firstVersion() {
    return version(Role.LOOKUPS)
        .recover(
            failure ->
                String.valueOf(failure.getMessage()).contains("answer within")
                    ? version(Role.LOOKUPS)
                    : Future.failedFuture(failure));
  }

  /** A later format that older nodes can still use counts as this one. */
  private Future<Integer> version(Role role) {
    return table
        .run(role, plain(Sql.HAS_SCHEMA))
        .compose(
            found ->
                found.isEmpty()
                    ? Future.succeededFuture(0)
                    : table
                        .run(role, plain(Sql.VERSION))
                        .map(
                            rows ->
                                (int)
                                    Math.max(
                                        rows.get(0).number("needed"),
                                        Math.min(VERSION, rows.get(0).number("version")))));
  }

  private Future<Void> upgrade(int found) {
    if (found == VERSION) {
      return Future.succeededFuture();
    } else if (found > VERSION) {
      return Future.failedFuture(
          "its format is version " + found + ", and this Tidepool knows only up to " + VERSION);
    }
    List<Statement> steps =
        new ArrayList<>(List.of(new Statement(preamble(table.database.name()), null)));

    for (int version = found + 1; version <= VERSION; version++) {
      steps.add(new Statement(migration(table.database.name(), version), null));
    }
    return table
        .run(Role.MIGRATION, steps.toArray(Statement[]::new))
        .<Void>mapEmpty()
        // No file applies twice, so of nodes that start together all but one end up here.
        .recover(
            failure ->
                version(Role.LOOKUPS)
                    .compose(now -> now == found ? retry(found, failure) : upgrade(now)));
  }

  private Future<Void> retry(int found, Throwable failure) {
    if (Fault.of(failure) == Fault.LOCKED
        && ++tries < TRIES_WHILE_LOCKED
        && !pool.scheduler.isDraining()) {
      return pool.home.pause(PAUSE_MS).compose(later -> upgrade(found));
    }
    String name = table.database.name();
    return Future.failedFuture(
        new IllegalStateException(
            "it is at format %d, and this node could not upgrade it (%s). Have its owner run %s from dev/tidepool/store/%s in the jar, which `tidepool migrations %s --after %d` prints"
                .formatted(
                    found,
                    Fault.of(failure) == Fault.LOCKED
                        ? "a long transaction is using tidepool_task"
                        : failure.getMessage(),
                    IntStream.rangeClosed(found + 1, VERSION)
                        .mapToObj(Schema::fileName)
                        .collect(Collectors.joining(" and ")),
                    name,
                    name,
                    found),
            Fault.origin(failure)));
  }

  private Statement plain(Sql sql) {
    return new Statement(table.database.text(sql), List.of());
  }
}
