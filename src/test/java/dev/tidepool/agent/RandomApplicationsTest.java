package dev.tidepool.agent;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.util.Map;
import java.util.logging.Logger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Whatever finishes on Vert.x's pool has the same outcome under observe and limit. */
class RandomApplicationsTest {
  private static final Logger LOG = Logger.getLogger("dev.tidepool");

  @BeforeEach
  void dropFindings() {
    LOG.setFilter(entry -> entry.getThrown() != null);
  }

  @AfterEach
  void restoreLog() {
    LOG.setFilter(null);
  }

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("applications", 40));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void theOutcomesAreTheSame(long seed) {
    Map<String, Object> plain = run(seed, "off", 1);
    assertThat(run(seed, "observe", 1)).isEqualTo(plain);
    assertThat(run(seed, "limit", 2)).isEqualTo(plain);
  }

  private static Map<String, Object> run(long seed, String mode, int mostTimesItsThreads) {
    RandomApplication application = new RandomApplication(seed);
    Vertx vertx = Adopted.vertx(mode, new VertxOptions().setWorkerPoolSize(application.threads));
    try {
      Map<String, Object> outcomes = application.run(vertx);
      assertThat(application.threadsUsed)
          .hasValueLessThanOrEqualTo(mostTimesItsThreads * application.threads);
      vertx.close().await();
      return outcomes;
    } catch (Exception hung) {
      vertx.close();
      throw new AssertionError("under " + mode + ": " + application, hung);
    }
  }
}
