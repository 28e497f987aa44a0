package dev.tidepool;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compiles every Java block of the README and the manual, and follows their links. */
class DocsTest {
  private static final Pattern JAVA_BLOCK = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL);
  private static final Pattern LOCAL_LINK = Pattern.compile("]\\((?!https?:)([^)#]+)");

  /** What a block that is not a whole file may take for granted. */
  private static final String SURROUNDINGS =
      """
      import dev.tidepool.*; import dev.tidepool.api.*;
      import dev.tidepool.store.*; import dev.tidepool.web.*; import dev.tidepool.metrics.*; import io.vertx.ext.web.Router;
      import io.micrometer.prometheusmetrics.*; import io.vertx.core.*; import io.vertx.core.json.*;
      import java.io.IOException; import java.nio.file.*; import java.time.*; import java.util.*;
      import java.util.concurrent.ExecutorService; import org.slf4j.MDC;
      class Snippet {
        TaskStore store; javax.sql.DataSource dataSource;
        interface Sdk { String quote(String id); String charge(String order, String id); int post(JsonObject body); }
        void run(Vertx vertx, ThreadPoolManager pool, Sdk sdk, Router router) throws Throwable {
          %s
        }
      }
      """;

  static List<Path> pages() throws IOException {
    try (Stream<Path> manual = Files.list(Path.of("docs"))) {
      return Stream.concat(
              Stream.of(
                  Path.of("README.md"),
                  Path.of("CHANGELOG.md"),
                  Path.of("examples/orders/README.md")),
              manual.filter(page -> page.toString().endsWith(".md")))
          .toList();
    }
  }

  static List<String> javaBlocks(Path page) throws IOException {
    return JAVA_BLOCK
        .matcher(Files.readString(page))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("pages")
  void javaCompilesAndLinksLeadSomewhere(Path page, @TempDir Path folder) throws IOException {
    for (String block : javaBlocks(page)) {
      Matcher wholeFile = Pattern.compile("public class (\\w+)").matcher(block);
      Path source =
          wholeFile.find()
              ? Files.writeString(folder.resolve(wholeFile.group(1) + ".java"), block)
              : Files.writeString(folder.resolve("Snippet.java"), SURROUNDINGS.formatted(block));
      ByteArrayOutputStream errors = new ByteArrayOutputStream();
      int exit =
          ToolProvider.getSystemJavaCompiler()
              .run(
                  null,
                  errors,
                  errors,
                  "-proc:none",
                  "-cp",
                  System.getProperty("java.class.path"),
                  source.toString());
      assertThat(exit).as(errors.toString(UTF_8)).isZero();
    }
    assertThat(
            LOCAL_LINK
                .matcher(Files.readString(page))
                .results()
                .map(link -> page.resolveSibling(link.group(1))))
        .allMatch(Files::exists);
  }
}
