package dev.tidepool.store.schedule;

import dev.tidepool.util.Check;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A crontab line in a time zone, as Vixie cron reads it. The Java libraries for cron each differ
 * from that in the two rules that hang on a leading {@code *}. A day must match both day fields if
 * either has one, and otherwise either field. And when the clocks change, a line whose minute or
 * hour has one follows real time, while any other fires once for each time of day.
 */
public final class Cron {
  private static final Map<String, String> NICKNAMES =
      Map.of(
          "@yearly",
          "0 0 1 1 *",
          "@annually",
          "0 0 1 1 *",
          "@monthly",
          "0 0 1 * *",
          "@weekly",
          "0 0 * * 0",
          "@daily",
          "0 0 * * *",
          "@midnight",
          "0 0 * * *",
          "@hourly",
          "0 * * * *");
  private static final Pattern RANGE =
      Pattern.compile("(?:\\*|(\\w{1,3})(?:-(\\w{1,3}))?)(?:/0*([1-9][0-9]{0,5}))?");

  /** The calendar repeats within so many years. */
  private static final int CYCLE = 400;

  private final String line;
  private final BitSet minutes;
  private final BitSet hours;
  private final BitSet days;
  private final BitSet months;
  private final BitSet weekdays;
  private final boolean needsBothDays;
  private final boolean followsRealTime;
  private final ZoneRules rules;

  public Cron(String line, ZoneId zone) {
    this.line = line;
    String lower = line.toLowerCase(Locale.ROOT);
    String[] fields = NICKNAMES.getOrDefault(lower, lower).split(" ", -1);
    if (fields.length != 5) {
      throw malformed("it has " + fields.length);
    }
    minutes = parse(fields[0], 0, 59, "");
    hours = parse(fields[1], 0, 23, "");
    days = parse(fields[2], 1, 31, "");
    months = parse(fields[3], 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec");
    weekdays =
        parse(
            fields[4].replaceAll("(?<=[1-6]|mon|tue|wed|thu|fri|sat)-(sun|0+(?![0-9]))", "-7"),
            0,
            7,
            "sun mon tue wed thu fri sat");
    needsBothDays = fields[2].startsWith("*") || fields[4].startsWith("*");
    followsRealTime = fields[0].startsWith("*") || fields[1].startsWith("*");
    rules = zone.getRules();
    following(LocalDateTime.of(2000, 1, 1, 0, 0));
  }

  private BitSet parse(String field, int min, int max, String names) {
    ToIntFunction<String> value =
        text ->
            text.matches("[0-9]+")
                ? Integer.parseInt(text)
                : min + List.of(names.split(" ")).indexOf(text);
    BitSet chosen = new BitSet();
    for (String part : field.split(",", -1)) {
      Matcher range = RANGE.matcher(part);
      boolean all = !range.matches() || range.group(1) == null;
      int from = all ? min : value.applyAsInt(range.group(1));
      int to =
          all
              ? max
              : range.group(2) != null
                  ? value.applyAsInt(range.group(2))
                  : range.group(3) != null ? max : from;
      if (!range.matches() || from < min || from > to || to > max) {
        throw malformed(
            Check.show(part) + " is no value or rising range from " + min + " to " + max);
      }
      for (int each = from;
          each <= to;
          each += range.group(3) == null ? 1 : Integer.parseInt(range.group(3))) {
        chosen.set(each);
      }
    }
    return chosen;
  }

  private IllegalArgumentException malformed(String why) {
    return new IllegalArgumentException(
        "cron must be five fields, such as \"30 2 * * *\", or a name such as @daily, but is "
            + Check.show(line)
            + ": "
            + why);
  }

  public Instant next(Instant after) {
    return followsRealTime ? byRealTime(after, rules.getOffset(after)) : byTimeOfDay(after);
  }

  private Instant byRealTime(Instant after, ZoneOffset offset) {
    Instant next = following(LocalDateTime.ofInstant(after, offset)).toInstant(offset);
    ZoneOffsetTransition change =
        rules.nextTransition(after.plusMillis(offset.equals(rules.getOffset(after)) ? 0 : 1));
    return change == null || next.isBefore(change.getInstant())
        ? next
        : byRealTime(change.getInstant().minusMillis(1), change.getOffsetAfter());
  }

  /**
   * A time that the clocks skip comes when they jump, and one that they repeat at its first pass.
   */
  private Instant byTimeOfDay(Instant after) {
    LocalDateTime time = LocalDateTime.ofInstant(after, rules.getOffset(after));
    while (true) {
      time = following(time);
      ZoneOffsetTransition change = rules.getTransition(time);
      Instant next =
          change != null && change.isGap()
              ? change.getInstant()
              : time.toInstant(rules.getOffset(time));
      if (next.isAfter(after)) {
        return next;
      }
    }
  }

  private LocalDateTime following(LocalDateTime time) {
    LocalDateTime next = time.truncatedTo(ChronoUnit.MINUTES).plusMinutes(1);
    while (next.getYear() <= time.getYear() + CYCLE) {
      if (!matches(next.toLocalDate())) {
        next = next.toLocalDate().plusDays(1).atStartOfDay();
      } else if (!hours.get(next.getHour())) {
        next = next.withMinute(0).plusHours(1);
      } else if (!minutes.get(next.getMinute())) {
        next = next.plusMinutes(1);
      } else {
        return next;
      }
    }
    throw Check.invalid("cron", "a date that exists", line);
  }

  /** Sunday is both 0 and 7. */
  private boolean matches(LocalDate date) {
    int weekday = date.getDayOfWeek().getValue();
    boolean byWeek = weekdays.get(weekday) || weekdays.get(weekday % 7);
    boolean byMonth = days.get(date.getDayOfMonth());
    return months.get(date.getMonthValue())
        && (needsBothDays ? byWeek && byMonth : byWeek || byMonth);
  }
}
