package dev.tidepool.store.db;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** The statements, whose text is in {@code common.sql} or in their database's own file. */
public enum Sql {
  HAS_SCHEMA,
  LOCK_SCHEMA,
  VERSION,
  MISSING_RIGHTS,
  PLACE,
  MEND,
  FORGET_NODES,
  IF_SERIALIZABLE,
  INSERT,
  KNOWN,
  CANCELLED_IDS,
  LOOK,
  PROMOTE,
  END_DELAYS,
  END_DELAYS_FAIRLY,
  CLAIM,
  NEXT_PLAIN,
  NEXT_BY_TENANT,
  MARK_STARTED,
  RENEW,
  RECORD,
  OVER,
  STATUS,
  DEAD,
  LIST,
  SHOW,
  COUNT_MATCHES,
  ERRORS,
  HOLDERS,
  PLAN,
  PART,
  FORGET_PLANS,
  CANCEL,
  REVIVE,
  RUN_NOW,
  TYPES,
  ANNOUNCE,
  WITHDRAW_NODE,
  ANNOUNCE_NODE,
  BURY_UNFIT,
  OVERRIDE,
  FORGET_TYPES,
  NOW,
  DECLARE,
  SCHEDULES,
  TOUCH_SCHEDULE,
  LOCK_SCHEDULE,
  FIRE,
  ADVANCE,
  FORGET_SCHEDULES,
  EXPIRE,
  FAIL_OVERDUE,
  PRUNE,
  DOOM,
  PRUNE_DEAD,
  BACKLOG;

  /** Each starts at a line {@code -- name: …}. Other comments are not sent. */
  static Map<Sql, String> parse(String file) {
    Map<Sql, String> statements = new EnumMap<>(Sql.class);
    Pattern.compile("(?m)^-- name: ")
        .splitAsStream(file)
        .skip(1)
        .map(section -> section.replaceAll("(?m)^--.*\\R", "").split("\\R", 2))
        .forEach(
            parts -> statements.put(valueOf(parts[0].toUpperCase(Locale.ROOT)), parts[1].strip()));
    return statements;
  }

  static String resource(String name) {
    try (InputStream in = requireNonNull(Sql.class.getResourceAsStream(name))) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }
}
