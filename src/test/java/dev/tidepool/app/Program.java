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
    ProcessBuilder builder =
        new ProcessBuilder(command).directory(folder.toFile()).redirectError(err.toFile());
    builder.environment().put("LC_ALL", "C.UTF-8");
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process process = builder.start();
    try {
      String out = new String(process.getInputStream().readAllBytes(), UTF_8);
      return new Program(
          process.onExit().join().exitValue(), out, new String(Files.readAllBytes(err), UTF_8));
    } finally {
      process.destroyForcibly();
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
