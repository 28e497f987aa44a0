package dev.tidepool.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @Test
  void orderCaseAndSpacesDoNotMatter() {
    assertThat(Settings.parse(" Dashboard = 8090, LIMIT ,max.GET:orders.id=4,min.A.b=2,\r\n", "it"))
        .isEqualTo(
            new Settings(Settings.Mode.LIMIT, 8090, Map.of("A.b", 2), Map.of("GET:orders.id", 4)));
    assertThat(Settings.parse("dashboard=0", "it").mode()).isEqualTo(Settings.Mode.OBSERVE);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "limt | \"limt\" is none of observe, limit, grow, off",
        "limit,grow | \"grow\" sets what an earlier option has set",
        "dashboard=70000 | needs a whole number from 0 to 65535",
        "dashboard | dashboard=PORT",
        "limit,max.A=0 | \"max.A=0\" needs a whole number from 1",
        "limit,max.A=99999999999 | needs a whole number",
        "limit,max.A=2,min.A=3 | min.A is above its max",
        "observe,max.A=2 | bounds need limit or grow"
      })
  void aMistakeIsNamed(String options, String message) {
    assertThatThrownBy(() -> Settings.parse(options, "the flag"))
        .hasMessageStartingWith("the flag: ")
        .hasMessageContaining(message);
  }
}
