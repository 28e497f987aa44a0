/**
 * Covers an application's unchanged {@code executeBlocking}. Start at {@link
 * dev.tidepool.adopt.Adoption}.
 */
@NullMarked
package dev.tidepool.adopt;

import org.jspecify.annotations.NullMarked;
