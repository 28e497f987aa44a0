package dev.tidepool;

import dev.tidepool.guarantees.GuaranteesTest;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

/** The guarantees are the same on virtual threads, so the same tests run on them. */
@EnabledForJreRange(min = JRE.JAVA_21)
class VirtualSuitesTest {
  @Nested
  class SubmitSuite extends SubmitTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class ReturnSuite extends ReturnTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class ContextSuite extends ContextTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class LifecycleSuite extends LifecycleTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class ApplicationStopSuite extends ApplicationStopTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class LoaderSuite extends LoaderTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class ExecutorViewSuite extends ExecutorViewTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class GuaranteesSuite extends GuaranteesTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }

  @Nested
  class BusSuite extends BusTest {
    @Override
    protected boolean isVirtual() {
      return true;
    }
  }
}
