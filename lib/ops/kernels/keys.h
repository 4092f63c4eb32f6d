/* A picture's samples as whole numbers in the same order, in a row of ROOM for each channel. */
#define MISSING 0xffffffffu
#define SIGN 0x80000000u

typedef union {
  float number;
  unsigned bits;
} Bits;

INLINE unsigned
to_key (float number)
{
  const Bits own = { number };

  return number - number != 0 ? MISSING : own.bits & SIGN ? ~own.bits : own.bits | SIGN;
}

INLINE double
from_key (unsigned key)
{
  Bits own;

  own.bits = key & SIGN ? key ^ SIGN : ~key;
  return own.number;
}
