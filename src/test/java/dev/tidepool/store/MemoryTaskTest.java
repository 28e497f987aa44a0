package dev.tidepool.store;

class MemoryTaskTest extends TaskContract {
  @Override
  TestDatabase database() {
    return null;
  }
}
