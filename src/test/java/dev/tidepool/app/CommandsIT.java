package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.Postgres;
import dev.tidepool.Tools;
import dev.tidepool.store.db.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The packaged jars, run from another folder. */
@Timeout(120)
class CommandsIT {
  @TempDir Path folder;

  @Test
  void checksumsPassSha256sumWhateverTheNames() throws IOException {
    Program.run(
        folder,
        "bash",
        "-c",
        """
        mkdir -p 'my tree/a/b' 'my tree/empty' && cd 'my tree' && ln -s .. a/loop && mkfifo pipe && : > nothing
        for name in 'a/b/two  spaces ' $'new\\nline' 'back\\slash' $'caf\\xc3\\xa9' $'cr\\r' '*star' {1..3000}; do echo "$name" > "$name"; done
        """);
    Program checksum = Program.app(folder, "checksum", "my tree");
    assertThat(checksum.exit()).isZero();
    assertThat(checksum.out().lines()).hasSize(3_007);
    assertThat(checksum.err()).contains("3007 files hashed");
    Files.writeString(folder.resolve("sums"), checksum.out());
    assertThat(Program.run(folder, "sha256sum", "--strict", "--quiet", "-c", "sums"))
        .isEqualTo(new Program(0, "", ""));
  }

  @Test
  void whatCannotBeReadIsReportedAndTheRestIsHashed() throws IOException {
    // Even root cannot open a path that is longer than the system allows.
    Program.run(
        folder,
        "bash",
        "-c",
        "echo a > fine; echo b > $'not\\xffutf8'; d=$(printf %0250d 0); for i in {1..17}; do mkdir $d && cd $d; done");
    Program checksum = Program.app(folder, "checksum", ".");
    Program.run(folder, "bash", "-c", "rm -r 0* not*");
    assertThat(checksum.exit()).isOne();
    assertThat(checksum.out()).hasLineCount(1).contains("./fine");
    assertThat(checksum.err()).contains("too long", "not valid in this locale", "2 unreadable");
  }

  @Test
  void thePrintedMigrationsApplyThroughPsql() throws IOException {
    Tools.require(Postgres.binaries(), "postgresql");
    try (Postgres postgres = new Postgres()) {
      Program.app(folder, "migrations", "postgresql", "--into", "sql");
      postgres.psql("postgres", Files.readString(folder.resolve("sql/V1__tidepool.sql")));
      postgres.psql(
          "postgres", Program.app(folder, "migrations", "postgresql", "--after", "1").out());
      assertThat(postgres.psql("postgres", "SELECT max(abs(version)) FROM tidepool_schema"))
          .isEqualTo("" + Schema.VERSION);
    }
  }

  @Test
  void badUsageExitsWithTwo() throws IOException {
    assertThat(Program.app(folder, "checksum", "missing"))
        .matches(run -> run.exit() == 2 && run.err().startsWith("DIR is not a folder: missing"));
    assertThat(Program.app(folder).exit()).isEqualTo(2);
    assertThat(Program.app(folder, "demo", "--help"))
        .matches(run -> run.exit() == 0 && run.out().contains("20 seconds"));
  }

  @Test
  void theDemoEndsByItselfWithAnOutcomeForEveryCall() throws IOException {
    Program demo = Program.app(folder, "demo");
    assertThat(demo.exit()).as(demo.err()).isZero();
    assertThat(demo.err()).doesNotContain("SLF4J");
    assertThat(demo.out())
        .contains(
            "####", "Of 9040 calls", "batch holds", "beside the batch", "and 0 ended otherwise")
        .containsPattern("db .* shed +[1-9]");
  }

  @Test
  void theLibraryJarHoldsOnlyTheLibrary() throws IOException {
    try (ZipFile jar = new ZipFile("target/tidepool.jar")) {
      assertThat(jar.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName))
          .contains("dev/tidepool/ThreadPoolManager.class")
          .allMatch(name -> name.matches("META-INF/.*|dev/tidepool/(?!app/|examples/).*"));
    }
  }
}
