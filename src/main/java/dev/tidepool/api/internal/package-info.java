/** Input checks shared between Tidepool's packages. Not for users. */
@NullMarked
package dev.tidepool.api.internal;

import org.jspecify.annotations.NullMarked;
