package dev.tidepool.store.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.store.Schedule;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CronTest {
  private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

  /**
   * In 2030 Berlin's clocks go from 2:00 to 3:00 on 31 March, and from 3:00 back to 2:00 on 27
   * October.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          30 2 * * *      | 2030-03-30T02:30+01:00 | 03-31T03:00+02:00 04-01T02:30+02:00
          0,30 2,3 * * *  | 2030-03-31T01:00+01:00 | 03-31T03:00+02:00 03-31T03:30+02:00 04-01T02:00+02:00
          30 2 * * *      | 2030-10-26T02:30+02:00 | 10-27T02:30+02:00 10-28T02:30+01:00
          30 2 * * *      | 2030-10-27T02:10+01:00 | 10-28T02:30+01:00
          */30 * * * *    | 2030-03-31T01:10+01:00 | 03-31T01:30+01:00 03-31T03:00+02:00 03-31T03:30+02:00
          */30 * * * *    | 2030-10-27T02:10+02:00 | 10-27T02:30+02:00 10-27T02:00+01:00 10-27T02:30+01:00 10-27T03:00+01:00
          15 * 1 NOV *    | 2030-03-01T00:00+01:00 | 11-01T00:15+01:00
          0 9 * * mon-fri | 2030-03-29T09:00+01:00 | 04-01T09:00+02:00
          0 0 13 * 5      | 2030-04-10T00:00+02:00 | 04-12T00:00+02:00 04-13T00:00+02:00
          0 0 */2 * 1     | 2030-04-02T00:00+02:00 | 04-15T00:00+02:00 04-29T00:00+02:00 05-13T00:00+02:00
          @Daily          | 2030-04-10T00:00+02:00 | 04-11T00:00+02:00
          */60 * * * *    | 2030-04-10T00:00+02:00 | 04-10T01:00+02:00
          */30 1-3 * * *  | 2030-10-27T02:10+02:00 | 10-27T02:30+02:00 10-27T02:00+01:00 10-27T02:30+01:00
          0 0 * * 7       | 2030-04-10T00:00+02:00 | 04-14T00:00+02:00
          0 0 * * SUN-TUE | 2030-04-10T00:00+02:00 | 04-14T00:00+02:00 04-15T00:00+02:00 04-16T00:00+02:00 04-21T00:00+02:00
          0 0 * * sat-sun | 2030-04-10T00:00+02:00 | 04-13T00:00+02:00 04-14T00:00+02:00 04-20T00:00+02:00
          0 0 * * 6-0     | 2030-04-10T00:00+02:00 | 04-13T00:00+02:00 04-14T00:00+02:00 04-20T00:00+02:00

          """)
  void itFiresOnceForEachTimeOfDayOrEveryRealHour(
      String cron, OffsetDateTime from, String firings) {
    Schedule schedule = Schedule.cron(cron, BERLIN);
    long time = from.toInstant().toEpochMilli();
    for (String expected : firings.split(" ", -1)) {
      time = schedule.next(time, time + 7);
      assertThat(Instant.ofEpochMilli(time).atZone(BERLIN).toOffsetDateTime())
          .hasToString("2030-" + expected);
    }
  }

  @Test
  void anIntervalSkipsWhatItMissedAndKeepsInStep() {
    Schedule minutely = Schedule.every(Duration.ofMinutes(1));
    assertThat(List.of(minutely.next(5, 5), minutely.next(5, 600_004)))
        .containsExactly(60_005L, 600_005L);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {'cron':'0 0 3 * * ?','zone':'UTC'}    | five fields
          {'cron':'61 * * * *','zone':'UTC'}     | five fields
          {'cron':'@reboot','zone':'UTC'}        | five fields
          {'cron':'0 22-2 * * *','zone':'UTC'}   | rising range from 0 to 23
          {'cron':'0 0 30 2 *','zone':'UTC'}     | a date that exists
          {'cron':'0 3 * * *'}                   | zone must be
          {'cron':'0 3 * * *','zone':'Berlin'}   | zone must be
          {'cron':'0 3 * * *','everyMs':1000}    | either everyMs
          {'everyMs':5}                          | everyMs must be
          """)
  void aMistakeIsNamed(String json, String error) {
    assertThatThrownBy(() -> Schedule.fromJson(new JsonObject(json.replace('\'', '"'))))
        .hasMessageContaining(error);
  }
}
