package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Draws the limit and throughput of a real pool while its downstream's knee moves. */
final class KneeChart {
  private static final int[] KNEES = {12, 96, 24};
  private static final int SAMPLES_A_PHASE = 50;
  private static final int CALL_MS = 10;

  private KneeChart() {}

  static void write(Path file) throws IOException {
    ThreadPoolManager pool = ThreadPoolManager.deploy(Vertx.vertx(), new PoolOptions()).await();
    Downstream downstream = new Downstream(CALL_MS, 0, KNEES[0]);
    LongAdder done = new LongAdder();
    SizingTrial.keepBacklog(pool.executor(), downstream::call, done);
    double[][] series = new double[4][KNEES.length * SAMPLES_A_PHASE];
    long sampledAt = System.nanoTime();
    for (int i = 0; i < series[0].length; i++) {
      downstream.knee = KNEES[i / SAMPLES_A_PHASE];
      Bench.block(100);
      long now = System.nanoTime();
      series[0][i] = downstream.knee;
      series[1][i] = pool.stats().limit();
      series[2][i] = downstream.knee * 1e3 / CALL_MS;
      series[3][i] = done.sumThenReset() * 1e9 / (now - sampledAt);
      sampledAt = now;
    }
    Files.writeString(
        file,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 700 400' font-family='sans-serif' font-size='12'>\n<rect width='700' height='400' fill='#fff'/>\n"
            + panel(
                180, 240, "Limit (solid) and the downstream's knee (dashed)", series[0], series[1])
            + panel(
                370,
                12_000,
                "Tasks a second (solid) and the most possible (dashed)",
                series[2],
                series[3])
            + "</svg>\n");
    Runtime.getRuntime().halt(0);
  }

  private static String panel(
      int bottom, int top, String title, double[] ideal, double[] measured) {
    StringBuilder svg =
        new StringBuilder(
            "<text x='60' y='%d' font-weight='bold'>%s</text>\n".formatted(bottom - 158, title));
    for (int i = 0; i <= 3; i++) {
      int y = bottom - 50 * i;
      svg.append(
          "<path d='M60 %d h620' stroke='#ddd'/><text x='54' y='%d' text-anchor='end'>%d</text>"
              .formatted(y, y + 4, top * i / 3));
      svg.append(
          "<text x='%d' y='%d' text-anchor='middle'>%d s</text>\n"
              .formatted(60 + 620 * i / 3, bottom + 16, i * SAMPLES_A_PHASE / 10));
    }
    return svg
        + line(ideal, bottom, top, "stroke='#777' stroke-dasharray='5 4'")
        + line(measured, bottom, top, "stroke='#0b7a8c' stroke-width='2'");
  }

  private static String line(double[] values, int bottom, int top, String style) {
    return IntStream.range(0, values.length)
        .mapToObj(
            i ->
                (60 + 620 * (i + 1) / values.length)
                    + ","
                    + Math.round(bottom - 150 * values[i] / top))
        .collect(Collectors.joining(" ", "<polyline fill='none' " + style + " points='", "'/>\n"));
  }
}
