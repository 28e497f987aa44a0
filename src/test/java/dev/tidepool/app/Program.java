package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A program that a test runs to its end. */
record Program(int exit, String out, String err) {
  static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  static final String JAR = Path.of("target/tidepool-app.jar").toAbsolutePath().toString();

  static Program run(Path folder, String... command) throws IOException {
    Path err = Files.createTempFile("tidepool", ".err");
    Path out = Files.createTempFile("tidepool", ".out");
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    builder.environment().put("LC_ALL", "C.UTF-8");
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process process = builder.start();
    try {
      return new Program(
          process.waitFor(),
          new String(Files.readAllBytes(out), UTF_8),
          new String(Files.readAllBytes(err), UTF_8));
    } catch (InterruptedException timedOut) {
      throw new IOException("still running: " + String.join(" ", command), timedOut);
    } finally {
      process.destroyForcibly();
      Files.delete(out);
      Files.delete(err);
    }
  }

  static Program app(Path folder, String... arguments) throws IOException {
    return run(
        folder,
        Stream.concat(Stream.of(JAVA, "-Xmx64m", "-jar", JAR), Stream.of(arguments))
            .toArray(String[]::new));
  }
}
