package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
@Tag("proof")
class SmallHeapIT {
  @ParameterizedTest
  @CsvSource({
    "filled, OutOfMemoryError TIMEOUT",
    "payloads, 2000 answered",
    "failures, flat",
    "results, 100 charges",
    "store, 800 answered RESULT_GONE 300 ran"
  })
  void thePoolLivesWithinItsHeap(String name, String outcome) throws IOException {
    Program program =
        Program.run(
            Path.of("."),
            Program.JAVA,
            "-Xmx128m",
            "-cp",
            Program.JAR + File.pathSeparator + "target/test-classes",
            SmallHeap.class.getName(),
            name);
    assertThat(program.out()).as(program.err()).isEqualTo(outcome);
  }
}
