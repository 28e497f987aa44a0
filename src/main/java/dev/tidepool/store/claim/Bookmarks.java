package dev.tidepool.store.claim;

import dev.tidepool.store.db.Row;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Where one type's ready tasks begin, at each priority. While another connection holds a snapshot,
 * PostgreSQL keeps the index entry of every task that was claimed, and a search from the start
 * would have to pass them all.
 */
final class Bookmarks {
  private static final int MOST = 16;

  /** A task's place among those of its priority. */
  private record Place(long at, long seq) {
    static final Place START = new Place(Long.MIN_VALUE, Long.MIN_VALUE);
  }

  /** By rank, which is the negated priority, as the index has it. */
  private final NavigableMap<Long, Place> places = new TreeMap<>();

  private final String type;

  Bookmarks(String type) {
    this.type = type;
  }

  /** No ready task of this row's priority is known to come before it. */
  void mark(Row row) {
    places.put(-row.number("priority"), new Place(row.number("at"), row.number("seq")));
    if (places.size() > MOST) {
      places.pollLastEntry();
    }
  }

  /**
   * Adds the stretches of the index to search, in order, for the priorities below one and from
   * another up.
   *
   * @param thorough whether to search each from its start, for tasks that were handed back or
   *     committed late
   */
  JsonArray addSpans(
      JsonArray spans, long belowPriority, long lowest, String reader, boolean thorough) {
    long rank = 1 - belowPriority;
    Place from = Place.START;
    for (Map.Entry<Long, Place> next :
        places.subMap(rank, true, Math.max(rank, -lowest), true).entrySet()) {
      if (next.getKey() > rank) {
        spans.add(span(reader, rank, from, next.getKey()));
      }
      rank = next.getKey();
      from = thorough ? Place.START : next.getValue();
    }
    return spans.add(span(reader, rank, from, 1 - lowest));
  }

  private JsonObject span(String reader, long rank, Place from, long until) {
    return JsonObject.of(
        "type", type, "reader", reader, "rank", rank, "at", from.at, "seq", from.seq, "until",
        until);
  }
}
