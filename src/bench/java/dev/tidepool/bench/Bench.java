package dev.tidepool.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidepool.app.Chaos;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/**
 * Runs one benchmark or proof: {@code mvn -q -Pbench test-compile exec:exec -Dbench="NAME ..."}.
 */
public final class Bench {
  private Bench() {}

  public static void main(String[] args) throws Exception {
    List<String> rest = List.of(args).subList(Math.min(1, args.length), args.length);
    switch (args.length == 0 ? "" : args[0]) {
      case "sizing" -> SizingBench.run(rest);
      case "service" -> ServiceBench.run(rest);
      case "sharing" -> SharingBench.run(rest);
      case "types" -> SizingCost.run();
      case "lock" -> LockTime.run();
      case "chart" -> KneeChart.write(Path.of("docs/moving-knee.svg"));
      case "scaling" -> QueueScaling.run();
      case "commits" -> BusyDatabaseBench.commits();
      case "search" -> SearchBench.run();
      case "snapshot" -> BusyDatabaseBench.snapshot();
      case "store" -> StoreBench.run();
      case "cold" -> ColdDrainBench.run();
      case "chaos" ->
          System.out.println(
              Chaos.run(
                  Files.createTempDirectory(Path.of("target"), "chaos"),
                  100_000,
                  1_000,
                  () -> block(60_000)));
      case "virtual" -> SizingBench.runVirtual();
      case "speed" -> org.openjdk.jmh.Main.main(rest.toArray(String[]::new));
      case "blocking" -> BlockingCalls.run();
      case "ways" -> WaysBench.run(rest);
      case "adopt" -> AdoptBench.run(rest);
      case "paired" -> PairedRoundTrips.run();
      case "burst" -> BurstBench.run();
      case "soak" -> System.out.print(fork(Soak.class, "-Xmx128m"));
      case "flood" -> System.out.print(fork(Flood.class, "-Xmx128m"));
      default ->
          throw new IllegalArgumentException(
              "-Dbench must be one of service, sharing, sizing, types, chart, lock, scaling, virtual, speed, blocking, ways, adopt, paired, burst, store, cold, commits, snapshot, search, chaos, soak, flood");
    }
  }

  /** Runs a class in a fresh JVM, and returns what it printed. */
  static String fork(Class<?> main, String option, String... args) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                option,
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
    command.addAll(List.of(args));
    Process process =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(main.getSimpleName() + " failed: " + output);
    }
    return output;
  }

  /** The same for a class that prints numbers. */
  static double[] figures(Class<?> main, String... args) {
    try {
      return Pattern.compile(" ")
          .splitAsStream(fork(main, "-Xmx512m", args).strip())
          .mapToDouble(Double::parseDouble)
          .toArray();
    } catch (IOException failed) {
      throw new UncheckedIOException(failed);
    }
  }

  static void require(boolean condition, String otherwise) {
    if (!condition) {
      System.out.println("FAILED: " + otherwise);
      Runtime.getRuntime().halt(1);
    }
  }

  /** Waits without a monitor or latch, as a call to another machine does. */
  static void block(double millis) {
    long until = System.nanoTime() + (long) (millis * 1e6);
    while (until - System.nanoTime() > 0) {
      LockSupport.parkNanos(until - System.nanoTime());
    }
  }

  static double median(double... values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
