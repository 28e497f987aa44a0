package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Builds the README's example in a Maven project of its own, against the library as it is
 * installed.
 */
@Timeout(300)
class OutsideProjectIT {
  private static final String VERSION = InstalledLibrary.VERSION;

  @Test
  void theReadmesExampleRunsWithOnlyVertxCoreBesideIt(@TempDir Path project) throws IOException {

    Files.writeString(
        project.resolve("pom.xml"),
        """
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>outside</groupId><artifactId>hello</artifactId><version>1</version>
          <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
          <dependencies><dependency><groupId>dev.tidepool</groupId><artifactId>tidepool</artifactId><version>%s</version></dependency></dependencies>
        </project>"""
            .formatted(VERSION));
    Files.writeString(
        Files.createDirectories(project.resolve("src/main/java")).resolve("Hello.java"),
        Pattern.compile("```java\n(.*?)```", Pattern.DOTALL)
            .matcher(Files.readString(Path.of("README.md")))
            .results()
            .findFirst()
            .orElseThrow()
            .group(1));
    try (InstalledLibrary library = new InstalledLibrary()) {
      Program build =
          library.maven(
              project,
              "compile",
              "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
              "-Dmdep.outputFile=classpath");
      assertThat(build.exit()).as(build.out()).isZero();
      String classpath = Files.readString(project.resolve("classpath"));
      // Netty and Jackson are what vertx-core itself brings.
      assertThat(
              Pattern.compile(File.pathSeparator)
                  .splitAsStream(classpath)
                  .map(jar -> new File(jar).getName()))
          .allMatch(jar -> jar.matches("(tidepool|vertx-core|netty|jackson|jspecify)-.*"));
      Program hello =
          Program.run(
              project,
              Program.JAVA,
              "-cp",
              "target/classes" + File.pathSeparator + classpath,
              "Hello");
      assertThat(hello.exit()).as(hello.err()).isZero();
      assertThat(hello.out()).contains("Hello, Ada\ndb ");
      List<String> onModulePath =
          List.of(
              Program.JAVA,
              "-p",
              classpath,
              "--add-modules",
              "ALL-MODULE-PATH",
              "-cp",
              "target/classes");
      String flag = "io.vertx.core/io.vertx.core.impl.future=dev.tidepool";
      Files.writeString(
          project.resolve("Refused.java"),
          """
          class Refused {
            public static void main(String[] args) {
              io.vertx.core.Vertx vertx = io.vertx.core.Vertx.vertx();
              System.out.print(dev.tidepool.ThreadPoolManager.deploy(vertx, new dev.tidepool.api.PoolOptions()).cause());
              vertx.close();
            }
          }""");
      assertThat(run(project, onModulePath, "Refused.java").out())
          .endsWith("--add-exports " + flag);
      assertThat(run(project, onModulePath, "--add-exports", flag, "Hello").out())
          .contains("Hello, Ada");
    }
  }

  private static Program run(Path project, List<String> command, String... more)
      throws IOException {
    return Program.run(
        project, Stream.concat(command.stream(), Stream.of(more)).toArray(String[]::new));
  }
}
