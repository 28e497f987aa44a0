package dev.tidepool.internal;

/** An accepted task. */
public record Receipt(String id, boolean durable) {}
