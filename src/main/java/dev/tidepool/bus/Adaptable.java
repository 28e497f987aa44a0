package dev.tidepool.bus;

/** A pool as Tidepool's adapters see it. Its methods are protected so that users do not. */
public abstract class Adaptable {
  protected abstract PoolPort port();

  protected abstract StoreLink storeLink();
}
