package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The README's line for the agent, on an application that was built without Tidepool. */
@Timeout(300)
class AgentIT {
  private static final String JAR =
      Path.of("target/tidepool-agent.jar").toAbsolutePath().toString();
  private static final String AGENT = "-javaagent:" + JAR;

  private static final String POM =
      """
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>outside</groupId><artifactId>shop</artifactId><version>1</version>
        <properties><maven.compiler.release>17</maven.compiler.release></properties>
        <dependencies>
          <dependency><groupId>io.vertx</groupId><artifactId>vertx-core</artifactId><version>%1$s</version></dependency>
          <dependency><groupId>io.vertx</groupId><artifactId>vertx-sql-client</artifactId><version>%1$s</version></dependency>
        </dependencies>
        <build><plugins>
          <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
          <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.14.1</version></plugin>
          <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.4</version></plugin>
          <plugin><artifactId>maven-jar-plugin</artifactId><version>3.4.2</version></plugin>
          <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.8.1</version></plugin>
          <plugin><artifactId>maven-shade-plugin</artifactId><version>3.6.2</version><configuration>
            <outputFile>shaded.jar</outputFile>
            <transformers><transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
              <mainClass>shop.Orders</mainClass>
            </transformer></transformers>
          </configuration></plugin>
          <plugin><artifactId>maven-assembly-plugin</artifactId><version>3.7.1</version><configuration>
            <descriptorRefs><descriptorRef>jar-with-dependencies</descriptorRef></descriptorRefs>
            <archive><manifest><mainClass>shop.Orders</mainClass></manifest></archive>
          </configuration></plugin>
        </plugins></build>
      </project>""";

  private static final String ORDERS =
      """
      package shop;
      import io.vertx.core.*;
      import java.util.concurrent.Callable;
      public class Orders {
        static <T> Future<T> blocking(Vertx vertx, Callable<T> call) {
          return vertx.executeBlocking(() -> call.call());
        }
        public static void main(String[] args) {
          Vertx vertx = Vertx.vertx();
          System.out.print(blocking(vertx, () -> "found ").await());
          java.util.ServiceLoader.load(io.vertx.core.spi.VertxServiceProvider.class).stream()
              .map(provider -> provider.type().getName())
              .filter(name -> name.contains("sqlclient"))
              .forEach(name -> System.out.print("with the SQL client's provider"));
          vertx.close().await();
        }
      }""";

  private static final String MODULE =
      "module shop { requires io.vertx.core; uses io.vertx.core.spi.VertxServiceProvider; }";

  @TempDir private Path project;

  private Program java(String... arguments) throws IOException {
    return Program.run(
        project,
        Stream.concat(Stream.of(Program.JAVA), Stream.of(arguments)).toArray(String[]::new));
  }

  @ParameterizedTest
  @ValueSource(strings = {"5.0.7", "5.2.3"})
  void itAdoptsAShadedJarAnAssemblyAndAModule(String vertx) throws IOException {
    Files.writeString(project.resolve("pom.xml"), POM.formatted(vertx));
    Path sources = Files.createDirectories(project.resolve("src/main/java/shop"));
    Files.writeString(sources.resolve("Orders.java"), ORDERS);
    Files.writeString(sources.resolveSibling("module-info.java"), MODULE);
    Program build =
        Program.run(
            project,
            "mvn",
            "-B",
            "-q",
            "-Dmaven.repo.local=" + System.getProperty("localRepository"),
            "package",
            "shade:shade",
            "assembly:single",
            "dependency:copy-dependencies");
    assertThat(build.exit()).as(build.out()).isZero();
    String modules = "target/shop-1.jar" + File.pathSeparator + "target/dependency";
    String shaded = "shaded.jar" + File.pathSeparator + JAR;

    assertAdopted(java(AGENT + "=observe", "-jar", "shaded.jar"));
    assertAdopted(java(AGENT + "=limit", "-jar", "target/shop-1-jar-with-dependencies.jar"));
    assertAdopted(java(AGENT + "=grow", "-p", modules, "-m", "shop/shop.Orders"));
    assertAdopted(java("-Dtidepool.adopt=limit", "-cp", shaded, "shop.Orders"));
    assertThat(java("-cp", shaded, "shop.Orders").err()).isEmpty();

    Program noWeb = java(AGENT + "=dashboard=0", "-jar", "shaded.jar");
    assertAdopted(noWeb);
    assertThat(noWeb.err()).contains("the dashboard needs vertx-web");
    Program closedModules =
        java("-Dtidepool.adopt=limit", "-cp", JAR, "-p", modules, "-m", "shop/shop.Orders");
    assertThat(closedModules.exit()).isOne();
    assertThat(closedModules.err()).contains("on the module path, the option -javaagent");
  }

  private static void assertAdopted(Program run) {
    assertThat(run.exit()).as(run.err()).isZero();
    assertThat(run.out()).isEqualTo("found with the SQL client's provider");
    assertThat(run.err())
        .contains("vertx: Orders.main (Orders.java:10): ")
        .doesNotContain("nothing was adopted");
  }

  @Test
  void aJvmWithoutVertxRunsAndSaysThatNothingWasAdopted() throws IOException {
    Program none = java(AGENT, "-version");
    assertThat(none.exit()).isZero();
    assertThat(none.err()).contains("nothing was adopted, since Vert.x is on neither");
    assertThat(java(AGENT, "-jar", Program.JAR, "--help").err())
        .contains("nothing was adopted, since this JVM has made no Vert.x");
  }

  @Test
  void aBadOptionStopsTheJvmWithOneLine() throws IOException {
    Program typo = java(AGENT + "=limt", "-version");
    assertThat(typo.exit()).isEqualTo(2);
    assertThat(typo.err()).hasLineCount(1).contains("\"limt\" is none of observe, limit, grow");
  }

  @Test
  void theLibraryHasNoFileThatCouldDisplaceAnother() throws IOException {
    try (JarFile library = new JarFile("target/tidepool.jar")) {
      assertThat(library.stream().filter(entry -> !entry.isDirectory()).map(JarEntry::getName))
          .allMatch(
              name -> name.matches("dev/tidepool/.*|META-INF/(MANIFEST.MF|maven/dev.tidepool/.*)"));
    }
  }
}
