package dev.tidepool.store;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import dev.tidepool.api.internal.Check;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;

/**
 * A cron expression in a time zone. The library matches the calendar, and this class decides what a
 * change of the clocks means, as Unix cron does: an expression for every hour follows real time,
 * and one that names hours fires once for each time of day.
 */
final class Cron {
  private static final CronParser PARSER =
      new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX));

  private final ExecutionTime calendar;
  private final ZoneRules rules;
  private final boolean everyHour;

  Cron(String expression, ZoneId zone) {
    try {
      // The library reads SUN as 7, where no range can begin.
      calendar = ExecutionTime.forCron(PARSER.parse(expression.replaceAll("(?i)SUN-", "0-")));
    } catch (IllegalArgumentException malformed) {
      throw new IllegalArgumentException(
          "cron must be five fields, such as \"30 2 * * *\", but is "
              + Check.show(expression)
              + ": "
              + malformed.getMessage(),
          malformed);
    }
    if (calendar.nextExecution(Instant.EPOCH.atZone(ZoneOffset.UTC)).isEmpty()) {
      throw Check.invalid("cron", "a date that exists", expression);
    }
    rules = zone.getRules();
    everyHour = expression.matches("\\S+ \\*(/1)? .*");
  }

  Instant next(Instant after) {
    return everyHour ? byRealTime(after, rules.getOffset(after)) : byTimeOfDay(after);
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
    return calendar
        .nextExecution(time.truncatedTo(ChronoUnit.MINUTES).atZone(ZoneOffset.UTC))
        .orElseThrow()
        .toLocalDateTime();
  }
}
