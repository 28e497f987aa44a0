package dev.tidepool.store.claim;

import dev.tidepool.store.db.Row;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A key note is a row which says that a key may have become free. This class remembers where
 * PostgreSQL's unread ones can be: in the stretch that this node has not reached, and in
 * transactions that were still open when it passed them. So it misses none, and passes no deleted
 * one twice, however long a snapshot keeps those.
 */
public final class KeyNotes {
  /**
   * The notes from number {@code seq} of transaction {@code xid} on, and before transaction {@code
   * until}.
   */
  private record Span(long xid, long seq, long until) {}

  private static final List<Span> ALL = List.of(new Span(0, 0, Long.MAX_VALUE));

  private List<Span> unread = ALL;

  /** Transaction ids can go back, when a dump is restored or a standby takes over. */
  public JsonArray spans(boolean thorough) {
    return new JsonArray(
        (thorough ? ALL : unread)
            .stream()
                .map(span -> JsonObject.of("xid", span.xid, "seq", span.seq, "until", span.until))
                .toList());
  }

  /** Takes in the answer to a look through those spans. Returns whether it found a note. */
  public boolean advance(Row look, boolean thorough) {
    if (!look.has("snapshot")) {
      return false;
    }
    // As xmin:xmax:open,open,…
    List<Long> snapshot =
        Pattern.compile("[:,]").splitAsStream(look.text("snapshot")).map(Long::valueOf).toList();
    boolean found = look.has("note_xid");
    long xid = found ? look.number("note_xid") : snapshot.get(1);
    long seq = found ? look.number("note_seq") : 0;
    unread =
        Stream.concat(
                snapshot.stream()
                    .skip(2)
                    .filter(open -> open < xid)
                    .map(open -> new Span(open, 0, open + 1)),
                (thorough || !found ? ALL : unread)
                    .stream()
                        .filter(span -> span.until > xid)
                        .map(span -> span.xid > xid ? span : new Span(xid, seq, span.until)))
            .toList();
    return found;
  }
}
