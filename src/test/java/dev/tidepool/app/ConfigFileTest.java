package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigFileTest {
  @TempDir Path folder;

  @Test
  void theCommentedFileHoldsTheDefaults() {
    ServeConfig file = read(Path.of("conf/tidepool.yaml"));
    assertThat(file.fixed()).isEqualTo(ServeConfig.parse(new JsonObject(), Map.of()).fixed());
    assertThat(file.pools().get(0).toJson()).isEqualTo(new PoolOptions().toJson());
  }

  @Test
  void aTypesDownstreamComesFromTheFileOrElseFromItsCode() throws IOException {
    ServeConfig file =
        read("a.yaml", "types: { report: { downstream: replica }, mail: { maxConcurrency: 2 } }");
    TypeOptions own = new TypeOptions().setDownstream("db");
    assertThat(file.optionsOf("report", own).getDownstream()).isEqualTo("replica");
    assertThat(file.optionsOf("mail", own).getDownstream()).isEqualTo("db");
    assertThat(file.optionsOf("mail", new TypeOptions()).getDownstream()).isNull();
  }

  @Test
  void aFileSavedOnWindowsReadsLikeACleanOne() throws IOException {
    ServeConfig clean = read("a.yaml", "http:\n  port: 81\npools:\n  - maxWorkers: 9\n");
    for (ServeConfig saved :
        List.of(
            read("b.YML", "\uFEFFhttp:\r\n  port: \"81\"\r\npools:\r\n  - maxWorkers: '9'\r\n"),
            read(
                "c.json",
                "\uFEFF{\r\n\t\"http\": {\"port\": \"81\"},\r\n\t\"pools\": [{\"maxWorkers\": 9}]}"))) {
      assertThat(saved.fixed()).isEqualTo(clean.fixed());
      assertThat(saved.pools().get(0).getMaxWorkers()).isEqualTo(9);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      htp: {}                          | unknown key "htp"; allowed: http,
      http: { port: 99999 }            | http.port must be a whole number from 0 to 65535
      http: { host: 0.0.0.0 }          | http.token is required
      http: { token: 0123 }            | put it in quotes
      http: { token: 's3cret x' }      | visible ASCII
      http: { token: '${UNSET_HERE}' } | UNSET_HERE is not set
      http: { token: '${UNSET_HERE:?x}' } | neither ${NAME} nor ${NAME:-default}
      http: { token: '${UNSET_HERE' } | neither ${NAME} nor ${NAME:-default}
      http: { port: '${UNSET_HERE:-70000}' } | 70000
      pools: [&a {}, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a] | more than 50 aliases
      http: { token: s3cret            | not valid YAML at line 1
      http: s3cret                     | http must be a map
      pools: [ { maxWorker: 1 } ]      | in pools[0], unknown key "maxWorker"
      pools: [ {}, {} ]                | two pools are named pool
      pools: []                        | one or more
      types: { a: { downstream: d b } } | in types.a, downstream must be
      schedules: [ { name: a, type: b, cron: '1 2' , zone: UTC } ] | in schedules[0], cron must be five fields
      schedules: [ { name: a, type: b, everyMs: 1000, pool: c } ]  | pool must be one of pool
      schedules: [ { name: a, everyMs: 1000 } ]                    | type must be
      { store: none, schedules: [ { name: a, type: b, everyMs: 1000 } ] } | schedules need a store
      - 1                              | must be a map of settings
      """)
  void aMistakeIsNamedInOneLineWithoutTheToken(String text, String message) {
    assertThat(catchThrowable(() -> read("bad.yaml", text)).getMessage())
        .hasLineCount(1)
        .contains("bad.yaml", message)
        .doesNotContain("s3cret");
  }

  @Test
  void aKeyThatIsThereTwiceIsAMistakeAndASizingInCapitalsIsNone() throws IOException {
    assertThat(
            catchThrowable(
                () -> read("a.yaml", "store: none\npools: [{}]\nstore: { leaseMs: 500 }")))
        .hasMessageContaining("line 3 is there twice");
    assertThat(catchThrowable(() -> read("a.json", "{\"store\": \"none\", \"store\": {}}")))
        .hasMessageContaining("twice");
    assertThat(read("b.yaml", "pools: [ { sizing: DEMAND } ]").pools().get(0).getSizing())
        .isEqualTo(Sizing.DEMAND);
  }

  @Test
  void aPayloadArrivesAsYaml12ReadsIt() throws IOException {
    String schedule =
        "schedules: [{name: s, everyMs: 1000, type: t, payload: {at: 12:30, n: 010, country: no, day: 2027-01-02}}]";
    assertThat(read("a.yaml", schedule).schedules().get(0).task().payload())
        .isEqualTo(JsonObject.of("at", "12:30", "n", 10, "country", "no", "day", "2027-01-02"));
  }

  private ServeConfig read(String name, String text) throws IOException {
    return read(Files.writeString(folder.resolve(name), text));
  }

  private static ServeConfig read(Path path) {
    return new ConfigFile(path).read();
  }
}
