package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Assumptions;

/** Programs that some tests need. Without one a test is skipped, except in CI, where it fails. */
public final class Tools {
  private Tools() {}

  public static Path onPath(String program, String debianPackages) {
    return require(
        Pattern.compile(File.pathSeparator)
            .splitAsStream(System.getenv("PATH"))
            .map(folder -> Path.of(folder, program))
            .filter(Files::isExecutable)
            .findFirst(),
        debianPackages);
  }

  public static Path require(Optional<Path> found, String debianPackages) {
    String advice = "this test needs the Debian packages: " + debianPackages;
    assertThat(found.isPresent() || !"true".equals(System.getenv("CI"))).as(advice).isTrue();
    if (found.isEmpty()) {
      System.out.println("SKIPPED: " + advice);
      Assumptions.abort(advice);
    }
    return found.orElseThrow();
  }
}
