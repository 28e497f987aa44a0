package dev.tidepool.store.db;

import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Brings a database up to this version's format, and checks that the node can use it. */
public final class Schema {
  /** Each format is made from the one before by one file. */
  public static final int VERSION = 2;

  /** A migration gives way to long transactions, since every producer would wait behind it. */
  private static final int TRIES_WHILE_LOCKED = 20;

  private static final long PAUSE_MS = 1_000;

  private final PoolService service;
  private final Table table;
  private int tries;

  private Schema(PoolService service, Table table) {
    this.service = service;
    this.table = table;
  }

  public static String fileName(int version) {
    return "V" + version + "__tidepool.sql";
  }

  /** The database is {@code postgresql} or {@code sqlite}. */
  public static String migration(String database, int version) {
    return Sql.resource("/dev/tidepool/store/" + database + "/" + fileName(version));
  }

  public static Future<?> prepare(PoolService service, Table table) {
    Schema schema = new Schema(service, table);
    return schema
        .version(Role.LOOKUPS)
        .compose(schema::upgrade)
        .onComplete(done -> table.channel(Role.MIGRATION).close())
        .compose(current -> table.run(Role.LOOKUPS, schema.plain(Sql.MISSING_RIGHTS)))
        .map(
            missing -> {
              if (!missing.isEmpty()) {
                throw new IllegalStateException(
                    "its role must be granted "
                        + missing.stream()
                            .map(row -> row.text("missing"))
                            .collect(Collectors.joining(", ")));
              }
              return true;
            });
  }

  private Future<Integer> version(Role role) {
    return table
        .run(role, plain(Sql.HAS_SCHEMA))
        .compose(
            found ->
                found.isEmpty()
                    ? Future.succeededFuture(0)
                    : table
                        .run(role, plain(Sql.VERSION))
                        .map(rows -> (int) rows.get(0).number("version")));
  }

  private Future<Void> upgrade(int found) {
    if (found == VERSION) {
      return Future.succeededFuture();
    } else if (found > VERSION) {
      return Future.failedFuture(
          "its format is version " + found + ", and this Tidepool knows only up to " + VERSION);
    }
    List<Statement> steps = new ArrayList<>(List.of(plain(Sql.LOCK_SCHEMA)));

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
        && !service.isDraining()) {
      return service.home.pause(PAUSE_MS).compose(later -> upgrade(found));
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
