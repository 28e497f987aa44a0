package dev.tidepool.store.claim;

import dev.tidepool.store.db.Row;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * Where one type's claims have come to among its tenants. These take turns in the order of their
 * names, at each priority, so the store needs to keep nothing about a tenant.
 */
final class TenantRing {
  /**
   * In one claim. More would each get so few tasks that finding them costs more than taking those.
   */
  static final long MOST_TENANTS = 128;

  private static final int MOST_PRIORITIES = 64;

  /** As the databases order UTF-8. */
  private static final Comparator<String> BY_NAME =
      Comparator.comparing(name -> name.codePoints().toArray(), Arrays::compare);

  /** By rank, which is the negated priority. */
  private final JsonObject lastServed = new JsonObject();

  /** How many tasks each tenant got in the last claim. */
  long share = 1;

  JsonObject toJson() {
    return lastServed.copy();
  }

  /** Takes in a claim's rows, which have one priority. Returns whether it has gone once round. */
  boolean advance(List<Row> rows) {
    String rank = Long.toString(-rows.get(0).number("priority"));
    String before = lastServed.getString(rank, "");
    List<String> served = rows.stream().map(row -> row.text("tenant")).distinct().toList();
    List<String> fromStart =
        served.stream().filter(name -> BY_NAME.compare(name, before) <= 0).toList();
    lastServed.remove(rank);
    lastServed.put(rank, Collections.max(fromStart.isEmpty() ? served : fromStart, BY_NAME));
    if (lastServed.size() > MOST_PRIORITIES) {
      lastServed.remove(lastServed.fieldNames().iterator().next());
    }
    share = rows.size() / served.size();
    return !fromStart.isEmpty();
  }
}
