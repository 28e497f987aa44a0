package dev.tidepool.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.vertx.core.json.JsonObject;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PoolOptionsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {"maxWorker":3}         | unknown key "maxWorker"; allowed: name, minWorkers, maxWorkers
      {"maxWorkers":0}        | maxWorkers must be a whole number from 1 to 100000, but is 0
      {"maxWorkers":3.9}      | but is 3.9
      {"maxWorkers":"many"}   | but is "many"
      {"maxWorkers":null}     | but is missing
      {"loadSize":4294967297} | loadSize must be
      {"minWorkers":300}      | minWorkers must be at most maxWorkers (256)
      {"sizing":"fixed"}      | sizing must be one of adaptive, demand
      {"name":"a\\nb"}        | but is "a\\nb"
      """)
  void aBadOptionIsNamedWithWhatIsAllowed(String json, String message) {
    assertThatThrownBy(() -> new PoolOptions(new JsonObject(json)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aQuotedOrDecimalWholeNumberIsThatNumber() {
    assertThat(new PoolOptions(JsonObject.of("minWorkers", 3.0, "maxWorkers", " 8")).toJson())
        .isEqualTo(new PoolOptions().setMinWorkers(3).setMaxWorkers(8).toJson());
  }
}
