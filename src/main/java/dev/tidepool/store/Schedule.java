package dev.tidepool.store;

import dev.tidepool.store.schedule.Cron;
import dev.tidepool.util.Check;
import io.vertx.core.json.JsonObject;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * When a stored task recurs. A bad value throws an {@link IllegalArgumentException} that names it.
 */
public final class Schedule {
  private final JsonObject json;
  private final @Nullable Cron cron;

  private Schedule(JsonObject json, @Nullable Cron cron) {
    this.json = json;
    this.cron = cron;
  }

  /** At this interval, of a second or more, from when it is first declared. */
  public static Schedule every(Duration interval) {
    return every(interval.toMillis());
  }

  private static Schedule every(@Nullable Object millis) {
    return new Schedule(JsonObject.of("everyMs", Check.millis("everyMs", millis, 1_000)), null);
  }

  /**
   * By the five fields of a crontab, such as {@code 30 2 * * MON-FRI}, or a name such as
   * {@code @daily}.
   */
  public static Schedule cron(String expression, ZoneId zone) {
    String fields = Check.text("cron", expression).strip().replaceAll("\\s+", " ");
    return new Schedule(
        JsonObject.of("cron", fields, "zone", zone.getId()), new Cron(fields, zone));
  }

  /** Reads {@code everyMs}, or {@code cron} and {@code zone}. */
  public static Schedule fromJson(JsonObject json) {
    if (json.getValue("everyMs") != null
        && json.getValue("cron") == null
        && json.getValue("zone") == null) {
      return every(json.getValue("everyMs"));
    } else if (json.getValue("everyMs") != null || json.getValue("cron") == null) {
      throw new IllegalArgumentException("a schedule needs either everyMs, or cron and zone");
    }
    try {
      return cron(
          Check.text("cron", json.getValue("cron")),
          ZoneId.of(String.valueOf(json.getValue("zone")).strip()));
    } catch (DateTimeException unknown) {
      throw Check.invalid(
          "zone", "a time zone such as UTC or Europe/Berlin", json.getValue("zone"));
    }
  }

  /** What {@link #fromJson} reads. */
  public JsonObject toJson() {
    return json.copy();
  }

  /** The first firing after {@code now}. An interval keeps in step with the firing that was due. */
  public long next(long due, long now) {
    if (cron != null) {
      return cron.next(Instant.ofEpochMilli(now)).toEpochMilli();
    }
    long interval = json.getLong("everyMs");
    return due + (Math.floorDiv(now - due, interval) + 1) * interval;
  }
}
